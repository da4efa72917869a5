"""Makes the benchmark's inputs on first use, and keeps them."""

import gzip
import io
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import anndata as ad
import h5py
import numpy as np
import pandas as pd
import scipy.io

SIMULATOR = Path(__file__).resolve().parents[2] / "shared/judge/simulate.py"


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


def with_matrix(convert: str) -> Callable[[ad.AnnData, Path], None]:
    return lambda a, path: ad.AnnData(getattr(a.X, convert)(), a.obs, a.var).write_h5ad(path)


# Each form's file ending and writer.
FORMS: dict[str, tuple[str, Callable[[ad.AnnData, Path], None]]] = {
    "gzip": ("-gzip.h5ad", lambda cells, path: cells.write_h5ad(path, compression="gzip")),
    "lzf": ("-lzf.h5ad", lambda cells, path: cells.write_h5ad(path, compression="lzf")),
    "CSC": ("-csc.h5ad", with_matrix("tocsc")),
    "dense": ("-dense.h5ad", with_matrix("toarray")),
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

    def scenario(self, name: str) -> Path:
        """One of the acceptance checks' scenarios."""
        path = self.folder / f"{name}.h5ad"
        if not path.exists():
            subprocess.run([sys.executable, SIMULATOR, name, path.with_suffix("")], check=True)
        return path

    def simulated(self, donors: int, cells: int, *more: str) -> Path:
        """A cohort from `cohortde simulate`, with 8,000 genes."""
        path = self.folder / f"cohort-{donors}-{cells}{''.join(more)}.h5ad"
        if not path.exists():
            sizes = ["--donors", str(donors), "--cells", str(cells), "--genes", "8000", *more]
            command = [self.program, "simulate", "--out", path.with_suffix(""), *sizes]
            subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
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

    def covariates(self, source: Path, count: int) -> Path:
        """A samples table with the random columns x0, x1 and so on."""
        samples = ad.read_h5ad(source, backed="r").obs["sample"].drop_duplicates()
        values = np.random.default_rng(1).normal(size=(len(samples), count))
        path = source.with_suffix(".covariates.csv")
        pd.DataFrame(values, samples).add_prefix("x").to_csv(path)
        return path

    def summed(self, source: Path) -> tuple[Path, Path]:
        """The largest cell type's summed counts, and their samples table."""
        counts, samples = (source.with_suffix(f".{name}.csv") for name in ("sums", "samples"))
        if not counts.exists():
            summary = ad.read_h5ad(self.summary(source))
            largest = summary.obs.groupby("cell_type", observed=True).n_cells.sum().idxmax()
            summary = summary[summary.obs.cell_type == largest]
            summary.obs.to_csv(samples)
            summary.to_df().T.to_csv(counts)
        return counts, samples

    def summary(self, source: Path) -> Path:
        path = source.with_suffix(".summary.h5ad")
        groups = ["--sample", "sample", "--cell-type", "cell_type"]
        command = [str(self.program), "summarize", str(source), *groups, "--out", str(path)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return path
