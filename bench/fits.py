"""Type I error and power of each `--fit` of `--method ideas`, as a Markdown table.

    python bench/fits.py one-type.h5ad cohort.h5ad

Each NAME.h5ad is a simulated cohort with the columns sample, cell_type, condition, age and sex.
Beside it, NAME.truth.tsv gives each gene and cell type's kind of change: none, mean or dispersion.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd
from common import call, head, row

DESIGN = "--sample sample --cell-type cell_type --test condition --adjust age,sex --method ideas"
COLUMNS = ["Cohort", "Fit", "Type I error", "Power, mean", "Power, dispersion", "Calls", "False"]


def measure(program: str, cohort: Path, fit: str) -> list[str]:
    """The shares of p < 0.05 by kind of change, and the significant rows with their false share."""
    with tempfile.TemporaryDirectory() as out:
        call(program, "run", cohort, *DESIGN.split(), "--fit", fit, "--out", out)
        results = pd.read_csv(Path(out, "results.tsv"), sep="\t")
    truth = pd.read_csv(cohort.with_suffix(".truth.tsv"), sep="\t")
    tested = results[results["status"] == "ok"].merge(truth, on=["gene", "cell_type"])
    rates = (tested["pvalue"] < 0.05).groupby(tested["kind"]).mean()
    false = tested["kind"][tested["significant"]] == "none"
    shares = [f"{rates[kind]:.3f}" for kind in ["none", "mean", "dispersion"]]
    return [cohort.stem, f"`{fit}`", *shares, str(len(false)), f"{false.mean():.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", nargs="+", type=Path)
    parser.add_argument("--fits", default="nb,zinb,kde,dca,saver")
    parser.add_argument("--program", default="target/release/cohortde")
    args = parser.parse_args()
    head(*COLUMNS)
    for cohort in args.cohorts:
        for fit in args.fits.split(","):
            row(measure(args.program, cohort, fit))


if __name__ == "__main__":
    main()
