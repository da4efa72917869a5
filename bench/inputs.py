"""Makes the benchmark's inputs on first use, and keeps them."""

import gzip
import io
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import anndata as ad
import h5py
import numpy as np
import pandas as pd
import scipy.io
from common import call
from works import Options, flags

SIMULATOR = Path(__file__).resolve().parents[2] / "shared/judge/simulate.py"
SEED = 8191


def write_10x_h5(cells: ad.AnnData, path: Path) -> None:
    genes = cells.var_names.to_numpy().astype("S")
    arrays = {
        "data": cells.X.data.astype("i4"),
        "indices": cells.X.indices.astype("i8"),
        "indptr": cells.X.indptr.astype("i8"),
        "shape": np.array(cells.shape[::-1]),
        "barcodes": cells.obs_names.to_numpy().astype("S"),
        "features/id": genes,
        "features/name": genes,
        "features/genome": np.full(genes.size, b"simulated"),
        "features/feature_type": np.full(genes.size, b"Gene Expression"),
    }
    with h5py.File(path, "w") as file:
        for name, array in arrays.items():
            chunks = (min(array.size, 80_000),)
            file.create_dataset(
                f"matrix/{name}", data=array, compression="gzip", shuffle=True, chunks=chunks
            )


def write_10x_folder(cells: ad.AnnData, path: Path) -> None:
    path.mkdir()
    text = io.BytesIO()
    scipy.io.mmwrite(text, cells.X.T.astype("i4"))
    (path / "matrix.mtx.gz").write_bytes(gzip.compress(text.getbuffer(), compresslevel=1))
    features = pd.DataFrame({"name": cells.var_names, "kind": "Gene Expression"}, cells.var_names)
    features.to_csv(path / "features.tsv.gz", sep="\t", header=False)
    cells.obs[[]].to_csv(path / "barcodes.tsv.gz", sep="\t", header=False)


def write_groups(cells: ad.AnnData, path: Path) -> None:
    path.mkdir()
    groups = cells.obs.groupby(["sample", "cell_type"], observed=True).indices
    for number, rows in enumerate(groups.values()):
        cells[rows].copy().write_h5ad(path / f"{number:04}.h5ad")


def write_more_types(cells: ad.AnnData, path: Path) -> None:
    """Ten copies of each cell type, each with its genes in another order."""
    copies = []
    for number in range(10):
        order = np.random.default_rng(number).permutation(cells.n_vars)
        obs = cells.obs.assign(cell_type=cells.obs.cell_type.astype(str) + str(number))
        copies.append(ad.AnnData(cells.X[:, order].sorted_indices(), obs, cells.var))
    ad.concat(copies, index_unique="-").write_h5ad(path)


def write_shuffled(cells: ad.AnnData, path: Path, compression: str | None = None) -> None:
    order = np.random.default_rng(1).permutation(cells.n_obs)
    cells[order].copy().write_h5ad(path, compression=compression)


def write_types_mixed(cells: ad.AnnData, path: Path) -> None:
    """Sample after sample, each with its cells in random order, as in most real files."""
    chance = np.random.default_rng(1).random(cells.n_obs)
    cells[np.lexsort([chance, cells.obs["sample"].cat.codes])].copy().write_h5ad(path)


def with_matrix(convert: str) -> Callable[[ad.AnnData, Path], None]:
    return lambda a, path: ad.AnnData(getattr(a.X, convert)(), a.obs, a.var).write_h5ad(path)


# Each form's file ending and writer.
FORMS: dict[str, tuple[str, Callable[[ad.AnnData, Path], None]]] = {
    "gzip": ("-gzip.h5ad", lambda cells, path: cells.write_h5ad(path, compression="gzip")),
    "lzf": ("-lzf.h5ad", lambda cells, path: cells.write_h5ad(path, compression="lzf")),
    "CSC": ("-csc.h5ad", with_matrix("tocsc")),
    "dense": ("-dense.h5ad", with_matrix("toarray")),
    "types mixed": ("-mixed.h5ad", write_types_mixed),
    "shuffled": ("-shuffled.h5ad", write_shuffled),
    "shuffled, gzip": ("-shuffled-gzip.h5ad", lambda a, path: write_shuffled(a, path, "gzip")),
    "Zarr": (".zarr", lambda cells, path: cells.write_zarr(path)),
    "10x .h5": (".h5", write_10x_h5),
    "10x folder": ("-10x", write_10x_folder),
    "many files": ("-files", write_groups),
    "60 types": ("-types.h5ad", write_more_types),
}


@dataclass(frozen=True)
class Inputs:
    program: Path
    folder: Path
    COVARIATES: ClassVar = [f"x{number}" for number in range(20)]

    def scenario(self, name: str) -> Path:
        """One of the acceptance checks' scenarios."""
        path = self.folder / f"{name}.h5ad"
        if not path.exists():
            call(sys.executable, SIMULATOR, name, path.with_suffix(""))
        return path

    def simulation(self, donors: int, cells: int, genes: int) -> Options:
        """Options for `cohortde simulate`. A typical gene has a count in one cell in fifteen."""
        levels = self.folder / "levels.csv"
        if not levels.exists():
            means = np.random.default_rng(SEED).lognormal(-2.6, 1.6, 20_000)
            pd.DataFrame({"mean": means}).rename_axis("gene").to_csv(levels)
        return {"donors": donors, "cells": cells, "genes": genes, "seed": SEED, "levels": levels}

    def simulated(self, donors: int, cells: int, genes: int, *more: str) -> Path:
        """A cohort of six cell types: so many donors in each group and cells in each sample."""
        path = self.folder / f"cohort-{donors}-{cells}-{genes}{''.join(more)}.h5ad"
        if not path.exists():
            options = flags(self.simulation(donors, cells, genes))
            call(self.program, "simulate", "--out", path, *options, *more)
        return path

    def saved_as(self, source: Path, form: str) -> list[Path]:
        if form == "CSR":
            return [source]
        ending, write = FORMS[form]
        path = source.with_name(source.stem + ending)
        if not path.exists():
            partial = path.with_name(f"partial-{path.name}")
            write(ad.read_h5ad(source), partial)
            partial.rename(path)
        return sorted(path.iterdir()) if form == "many files" else [path]

    def cells_table(self, source: Path) -> Path:
        path = source.with_suffix(".cells.csv")
        if not path.exists():
            ad.read_h5ad(source, backed="r").obs.to_csv(path)
        return path

    def covariates(self, source: Path) -> Path:
        """A samples table with a random column for each of `COVARIATES`."""
        samples = ad.read_h5ad(source, backed="r").obs["sample"].drop_duplicates()
        values = np.random.default_rng(1).normal(size=(len(samples), len(self.COVARIATES)))
        path = source.with_suffix(".covariates.csv")
        pd.DataFrame(values, samples, self.COVARIATES).to_csv(path)
        return path

    def rows(self, source: Path) -> Path:
        """A table of the summary file's rows, with their positions and those covariates."""
        rows = ad.read_h5ad(self.summary(source), backed="r").obs.reset_index(drop=True)
        covariates = pd.read_csv(self.covariates(source), index_col="sample")
        path = source.with_suffix(".rows.csv")
        rows.join(covariates, on="sample").to_csv(path, index_label="row")
        return path

    def summary(self, source: Path) -> Path:
        path = source.with_suffix(".summary.h5ad")
        groups = ["--sample", "sample", "--cell-type", "cell_type"]
        if not path.exists():
            call(self.program, "summarize", source, *groups, "--out", path)
        return path
