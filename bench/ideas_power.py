"""Type I error and power of `--method ideas` on the IDEAS paper's simulation, as a Markdown table.

usage: ideas_power.py [--program PATH] [--seeds N]
"""

import argparse
import csv
import itertools
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean

from common import IDEAS, call, head, row

VARIANTS = list(itertools.product(["nb", "zinb", "kde"], ["wasserstein", "jsd"]))
KINDS = ["none", "mean", "dispersion"]


def column(path: Path, name: str) -> dict[str, str]:
    """One column of a table, by gene."""
    with path.open() as file:
        return {line["gene"]: line[name] for line in csv.DictReader(file, delimiter="\t")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="target/release/cohortde")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()

    rejected: dict[tuple[str, str, str], list[bool]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        for seed in range(1, args.seeds + 1):
            paper = ["--design", "ideas", "--seed", seed]
            call(args.program, "simulate", *paper, "--out", work / "paper")
            truth = column(work / "paper.truth.tsv", "kind")
            for fit, distance in VARIANTS:
                variant = ["--fit", fit, "--distance", distance]
                options = [*IDEAS, *variant, "--permutations", 999, "--seed", seed]
                call(args.program, "run", work / "paper.h5ad", *options, "--out", work)
                for gene, p in column(work / "results.tsv", "pvalue").items():
                    if p != "NA":
                        rejected[fit, distance, truth[gene]].append(float(p) < 0.05)

    head("Fit", "Distance", "Type I error", "Power, mean", "Power, variance")
    for fit, distance in VARIANTS:
        size, *powers = (mean(rejected[fit, distance, kind]) for kind in KINDS)
        row([f"`{fit}`", f"`{distance}`", f"{size:.3f}", *(f"{power:.2f}" for power in powers)])


if __name__ == "__main__":
    main()
