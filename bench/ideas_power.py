"""Type I error and power of `--method ideas` on the IDEAS paper's simulation, as a Markdown table.

usage: ideas_power.py [--program PATH] [--seeds N]
"""

import argparse
import csv
import itertools
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean

DESIGN = [
    "--sample",
    "sample",
    "--test",
    "condition",
    "--reference",
    "control",
    "--adjust",
    "age",
]
VARIANTS = list(itertools.product(["nb", "zinb", "kde"], ["wasserstein", "jsd"]))
KINDS = ["none", "mean", "dispersion"]


def column(path: Path, name: str) -> dict[str, str]:
    """One column of a table, by gene."""
    with path.open() as file:
        return {row["gene"]: row[name] for row in csv.DictReader(file, delimiter="\t")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="cohortde")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()

    def cohortde(*arguments: object) -> None:
        subprocess.run([args.program, *map(str, arguments)], check=True, capture_output=True)

    rejected: dict[tuple[str, str, str], list[bool]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        for seed in range(1, args.seeds + 1):
            cohortde("simulate", "--design", "ideas", "--seed", seed, "--out", work / "paper")
            truth = column(work / "paper.truth.tsv", "kind")
            for fit, distance in VARIANTS:
                options = ["--fit", fit, "--distance", distance, "--permutations", 999]
                method = ["--method", "ideas", *options, "--seed", seed]
                cohortde("run", work / "paper.h5ad", *DESIGN, *method, "--out", work)
                for gene, p in column(work / "results.tsv", "pvalue").items():
                    if p != "NA":
                        rejected[fit, distance, truth[gene]].append(float(p) < 0.05)

    print("| Fit | Distance | Type I error | Power, mean | Power, variance |")
    print("|---|---|---|---|---|")
    for fit, distance in VARIANTS:
        size, *powers = (mean(rejected[fit, distance, kind]) for kind in KINDS)
        print(f"| `{fit}` | `{distance}` | {size:.3f} | {powers[0]:.2f} | {powers[1]:.2f} |")


if __name__ == "__main__":
    main()
