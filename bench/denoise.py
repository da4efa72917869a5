"""Times a denoiser on a subset of an .h5ad, and leaves that subset for the scripts in peers/.

    python bench/denoise.py saver autism.h5ad work/saver && Rscript bench/peers/saver.R work/saver
    python bench/denoise.py dca autism.h5ad work/dca && python bench/peers/dca.py work/dca

Our time is that of the whole command on one thread, reading and writing included.
"""

import argparse
import resource
import subprocess
from pathlib import Path

import anndata as ad
import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

Floats = NDArray[np.float64]

# Cells, genes, and the share of the cells in which a gene must be detected.
SUBSETS = {"saver": (600, 100, 0.15), "dca": (3000, 3000, 0.005)}
# SAVER sees this share of each count, and is scored on the rest.
SEEN = 0.7


def subset(path: Path, fit: str, generator: np.random.Generator) -> Floats:
    """Random cells and genes, as a dense table."""
    cells, genes, detected = SUBSETS[fit]
    counts = ad.read_h5ad(path).X
    counts = counts[generator.choice(counts.shape[0], cells, replace=False)]
    common = np.flatnonzero(counts.getnnz(axis=0) > detected * cells)
    return np.asarray(counts[:, generator.choice(common, genes, replace=False)].toarray(), float)


def denoise(program: str, fit: str, counts: Floats, work: Path) -> dict[str, Floats]:
    """Runs the command, prints its time, and returns the layers that it wrote."""
    np.savetxt(work / "counts.tsv", counts, fmt="%d", delimiter="\t")
    ad.AnnData(counts.astype(np.float32)).write_h5ad(work / "counts.h5ad")
    out = work / "denoised.h5ad"
    command = [program, "denoise", str(work / "counts.h5ad"), "--fit", fit, "--out", str(out)]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([*command, "--threads", "1"], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"CPU seconds: {after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime:.2f}")
    return {name: np.asarray(layer, float) for name, layer in ad.read_h5ad(out).layers.items()}


def saver(program: str, counts: Floats, work: Path, generator: np.random.Generator) -> None:
    """Prints the Poisson deviance per held-out count."""
    seen = generator.binomial(counts.astype(int), SEEN).astype(float)
    held_out = counts - seen
    np.savetxt(work / "held_out.tsv", held_out, fmt="%d", delimiter="\t")
    estimate = denoise(program, "saver", seen, work)["saver_estimate"]
    sizes = seen.sum(axis=1, keepdims=True) / seen.sum(axis=1).mean()
    for name, rates in [("SAVER", estimate), ("each gene's mean", (seen / sizes).mean(axis=0))]:
        expected = rates * sizes * held_out.sum() / seen.sum()
        deviance = 2 * special.kl_div(held_out, expected).mean()
        print(f"held-out deviance of {name}: {deviance:.5f}")


def dca(program: str, counts: Floats, work: Path) -> None:
    """Prints the negative log-likelihood per count of the validation cells: every tenth."""
    layers = denoise(program, "dca", counts, work)
    sizes = counts.sum(axis=1, keepdims=True) / np.median(counts.sum(axis=1))
    mean, theta, dropout = (
        sizes * layers["dca_mean"],
        layers["dca_dispersion"],
        layers["dca_dropout"],
    )
    masses = (1 - dropout) * stats.nbinom.pmf(counts, theta, theta / (theta + mean))
    print(f"validation loss: {-np.log((masses + dropout * (counts == 0))[9::10]).mean():.5f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fit", choices=SUBSETS)
    parser.add_argument("input", type=Path, help="an .h5ad with sparse counts in X")
    parser.add_argument("work", type=Path, help="the folder for the subset")
    parser.add_argument("--program", default="target/release/cohortde")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    generator = np.random.default_rng(1)
    counts = subset(args.input, args.fit, generator)
    if args.fit == "saver":
        saver(args.program, counts, args.work, generator)
    else:
        dca(args.program, counts, args.work)


if __name__ == "__main__":
    main()
