"""Compares `--method ideas` on 500 samples with the exact route, computed here from its distances.

usage: ideas_large.py [--program PATH] [--genes N]

The exact route takes every eigenvalue, and 19,999 permutations of its own for each gene.
"""

import argparse
import tempfile
from pathlib import Path

import anndata as ad
import numpy as np
import numpy.typing as npt
import pandas as pd
from common import IDEAS, call, head, row

Array = npt.NDArray[np.float64]
COLUMNS = [
    "Distance",
    "Genes",
    "Error of `stat`: median, largest",
    "Median difference in p",
    "Genes at the exact route's floor",
]
PERMUTATIONS = 19_999


def exact(distances: Array, covariates: Array, labels: Array) -> tuple[float, float]:
    """The pseudo-F and its p-value. Both bases are orthonormal; the first labels are observed."""
    squares = -(distances**2) / 2
    centred = squares - squares.mean(0) - squares.mean(1)[:, None] + squares.mean()
    values, vectors = np.linalg.eigh(centred)
    factor = vectors[:, values > 0] * np.sqrt(values[values > 0])
    forms = ((labels @ factor) ** 2).sum(1)
    explained = forms[0] + ((covariates.T @ factor) ** 2).sum()
    return explained / ((factor**2).sum() - explained), (forms >= forms[0]).mean()


def agreement(work: Path) -> list[str]:
    """How the results in a folder differ from the exact route, as the cells of a table's row."""
    samples = ad.read_h5ad(work / "large.h5ad", backed="r").obs.groupby("sample", observed=True)
    table = samples.first()
    covariates = np.linalg.qr(np.column_stack([np.ones(len(table)), table.age]))[0]
    case = (table.condition == "case").to_numpy(float)
    shuffled = np.random.default_rng(1).permuted(np.tile(case, (PERMUTATIONS, 1)), axis=1)
    labels = np.vstack([case, shuffled])
    labels -= labels @ covariates @ covariates.T
    labels /= np.linalg.norm(labels, axis=1, keepdims=True)

    ours = pd.read_csv(work / "results.tsv", sep="\t", index_col="gene")
    kinds = dict.fromkeys(["gene", "cell_type", "sample_a", "sample_b"], "category")
    saved = pd.read_csv(work / "distances.tsv", sep="\t", dtype=kinds)
    rows = []
    for gene, pairs in saved.groupby("gene", observed=True):
        matrix = np.zeros((len(table), len(table)))
        a, b = (table.index.get_indexer(pairs[side]) for side in ("sample_a", "sample_b"))
        matrix[a, b] = matrix[b, a] = pairs.distance
        rows.append([ours.stat[gene], ours.pvalue[gene], *exact(matrix, covariates, labels)])
    stat, p, exact_stat, exact_p = np.array(rows).T
    errors, floor = stat / exact_stat - 1, exact_p == 1 / (PERMUTATIONS + 1)
    least, most = p[floor].min(initial=1), p[floor].max(initial=0)
    return [
        str(len(p)),
        f"{np.median(errors):+.1%}, {errors[np.abs(errors).argmax()]:+.1%}",
        f"{np.median(np.abs(p - exact_p)[~floor]):.4f}",
        f"{floor.sum()}, with p from {least:.0e} to {most:.0e}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="target/release/cohortde")
    parser.add_argument("--genes", type=int, default=48)
    args = parser.parse_args()

    head(*COLUMNS)
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        size = ["--donors", 250, "--cells", 100, "--genes", args.genes]
        call(args.program, "simulate", "--design", "ideas", *size, "--out", work / "large")
        for distance in ("wasserstein", "jsd"):
            options = ["--distance", distance, "--save-distances"]
            call(args.program, "run", work / "large.h5ad", *IDEAS, *options, "--out", work)
            row([f"`{distance}`", *agreement(work)])


if __name__ == "__main__":
    main()
