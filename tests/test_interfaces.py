"""The command, Python and R give one table."""

import subprocess

import anndata
import pandas as pd
import pytest
import scipy.io
from pandas.testing import assert_frame_equal

import cohortde
from support import FORMATS, PROGRAM, needs_r, rscript

IN_R = """
counts <- Matrix::t(Matrix::readMM("counts.mtx"))
rownames(counts) <- readLines("genes.txt")
result <- cohortde::run(counts, read.csv("cells.csv"), sample = "donor", cell_type = "cell_type",
    design = ~ age + sex + condition, reference = "control", method = commandArgs(TRUE), seed = 7)
result[] <- lapply(result, function(x) if (is.double(x)) sprintf("%.17g", x) else x)
write.table(result, "r.tsv", sep = "\\t", quote = FALSE, row.names = FALSE)
"""


def read(path):
    return pd.read_csv(path, sep="\t", float_precision="round_trip")


@pytest.fixture(scope="module", params=["joint", "ideas", "scdetect", "deseq2"])
def command(request, tmp_path_factory):
    """The method, the cells, and the command's table."""
    folder = tmp_path_factory.mktemp(request.param)
    path = cohortde.simulate(folder / "cohort", donors=6, cells=300, genes=120, changed=0.3)
    flags = "--sample donor --cell-type cell_type --test condition --reference control"
    flags += f" --adjust age,sex --seed 7 --method {request.param}"
    subprocess.run([PROGRAM, "run", path, *flags.split(), "--out", folder], check=True)
    table = read(folder / "results.tsv")
    assert table["pvalue"].notna().sum() > 100
    return request.param, anndata.read_h5ad(path), table


def test_python_gives_the_table_of_the_command(command):
    method, cells, expected = command
    question = dict(sample="donor", cell_type="cell_type", test="condition", reference="control")
    table = cohortde.run(cells, adjust=["age", "sex"], seed=7, method=method, **question).table
    assert_frame_equal(
        table, expected, check_exact=True, check_dtype=False, check_categorical=False
    )


@needs_r
def test_r_gives_the_table_of_the_command(command, tmp_path):
    method, cells, expected = command
    scipy.io.mmwrite(tmp_path / "counts.mtx", cells.X)
    cells.obs.to_csv(tmp_path / "cells.csv")
    (tmp_path / "genes.txt").write_text("\n".join(cells.var_names) + "\n")
    rscript(IN_R, method, cwd=tmp_path)
    assert_frame_equal(read(tmp_path / "r.tsv"), expected, check_exact=True, check_dtype=False)


@needs_r
@pytest.mark.skipif(not FORMATS.exists(), reason="there is no ../shared")
def test_objects_that_seurat_and_bioconductor_saved(tmp_path):
    code = """
    if (!all(c("SeuratObject", "SingleCellExperiment") %in% .packages(TRUE))) quit()
    for (file in commandArgs(TRUE)) cohortde::summarize_cells(
        readRDS(file), out = paste0(basename(file), ".h5ad"), sample = "groups",
        cell_type = "letter.idents")
    """
    rscript(code, *FORMATS.glob("r/*.rds"), cwd=tmp_path)
    sums = [anndata.read_h5ad(path).to_df() for path in tmp_path.glob("*.h5ad")]
    if not sums:
        pytest.skip("R lacks SeuratObject or SingleCellExperiment")
    assert len(sums) == 3 and sums[0].shape == (4, 230)
    for other in sums[1:]:
        assert_frame_equal(other, sums[0])
