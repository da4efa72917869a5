"""Holds cohortde's sums over other projects' test files to anndata's and scanpy's.

Each matrix in ../shared/data/formats must give the same cells, genes and sums, or be refused for a
reason that is true. Without that folder there is nothing to check.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path

import anndata as ad
import h5py
import numpy as np
import pytest
import scanpy as sc
from scipy import sparse

from support import FORMATS, PROGRAM

FOLDERS = {path.parent for path in FORMATS.rglob("matrix.mtx*")}
FILES = {path for path in FORMATS.rglob("*") if path.is_file() and path.parent not in FOLDERS}
INPUTS = sorted(FOLDERS | FILES)


def read_10x(path):
    if path.is_dir():
        # scanpy goes by the files' names to tell versions 2 and 3 apart.
        compressed = not (path / "features.tsv").exists()
        with tempfile.TemporaryDirectory() as copy:
            shutil.copytree(path, copy, dirs_exist_ok=True)
            if not compressed:
                subprocess.run(["gzip", *Path(copy).iterdir()], check=True)
            return {"X": sc.read_10x_mtx(copy, var_names="gene_ids")}
    with h5py.File(path) as file:
        genomes = list(file)
    matrices = {}
    for genome in genomes:
        data = sc.read_10x_h5(path, genome=None if genome == "matrix" else genome)
        data.var_names = data.var["gene_ids"].to_numpy()
        matrices[genome if len(genomes) > 1 else "X"] = data
    return matrices


def read(path):
    """Each matrix by the name that --layer takes, as an AnnData."""
    if "10x" in path.relative_to(FORMATS).parts:
        return read_10x(path)
    if path.suffix == ".zip":
        with tempfile.TemporaryDirectory() as folder:
            shutil.unpack_archive(path, folder)
            markers = [*Path(folder).rglob(".zgroup"), *Path(folder).rglob("zarr.json")]
            data = ad.read_zarr(min(markers, key=lambda marker: len(marker.parts)).parent)
    else:
        data = ad.read_h5ad(path)
    matrices = {"X": data.X, **data.layers}
    matrices = {name: ad.AnnData(x, var=data.var) for name, x in matrices.items() if x is not None}
    if data.raw is not None:
        matrices["raw"] = ad.AnnData(data.raw.X, var=data.raw.var)
    return matrices


def summarize(path, out, *options):
    command = [PROGRAM, "summarize", path, "--sample", "file", "--out", out, *options]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def refused(done, *reasons):
    assert done.returncode != 0, "it was not refused"
    assert any(reason in done.stderr for reason in reasons), done.stderr


def compare(path, layer, data, out):
    counts = sparse.csr_matrix(data.X, dtype=float)
    done = summarize(path, out, "--layer", layer)
    if not np.all((counts.data >= 0) & (counts.data == np.floor(counts.data))):
        refused(done, "not a count", "not hold counts", "none of")
        return
    assert done.returncode == 0, done.stderr
    ours, depths = ad.read_h5ad(out), counts.sum(1).A1
    assert list(ours.var_names) == [str(name) for name in data.var_names]
    assert np.array_equal(ours.X[0], counts.sum(0).A1)
    assert np.array_equal(ours.layers["detected"][0], (counts > 0).sum(0).A1)
    assert np.array_equal(ours.uns["cohortde_summary"]["depths"], depths[depths > 0])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("path", INPUTS, ids=lambda path: str(path.relative_to(FORMATS)))
def test_sums_agree_or_the_refusal_is_true(path, tmp_path):
    out = tmp_path / "summary.h5ad"
    if path.suffix == ".rds":
        refused(summarize(path, out), "R package")
    elif matrices := read(path):
        for layer, data in matrices.items():
            compare(path, layer, data, out)
    else:
        refused(summarize(path, out), "has no matrix")
