"""The command, Python and R give one table, and the examples in their manuals run."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import anndata
import pandas as pd
import pytest
import scipy.io
from pandas.testing import assert_frame_equal

import cohortde

ROOT = Path(__file__).parents[1]
PROGRAM = os.environ.get("COHORTDE", ROOT / "target/release/cohortde")
SAMPLES = ROOT.parent / "shared/data/formats/r"
needs_r = pytest.mark.skipif(shutil.which("Rscript") is None, reason="R is not installed")

IN_R = """
counts <- Matrix::t(Matrix::readMM("counts.mtx"))
rownames(counts) <- readLines("genes.txt")
result <- cohortde::run(counts, read.csv("cells.csv"), sample = "donor", cell_type = "cell_type",
    design = ~ age + sex + condition, reference = "control", method = commandArgs(TRUE), seed = 7)
result[] <- lapply(result, function(x) if (is.double(x)) sprintf("%.17g", x) else x)
write.table(result, "r.tsv", sep = "\\t", quote = FALSE, row.names = FALSE)
"""


def rscript(code, *arguments, cwd):
    (cwd / "script.R").write_text(code)
    subprocess.run(["Rscript", "script.R", *arguments], cwd=cwd, check=True)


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
@pytest.mark.skipif(not SAMPLES.exists(), reason="there is no ../shared")
def test_objects_that_seurat_and_bioconductor_saved(tmp_path):
    code = """
    if (!all(c("SeuratObject", "SingleCellExperiment") %in% .packages(TRUE))) quit()
    for (file in commandArgs(TRUE)) cohortde::summarize_cells(
        readRDS(file), out = paste0(basename(file), ".h5ad"), sample = "groups",
        cell_type = "letter.idents")
    """
    rscript(code, *SAMPLES.glob("*.rds"), cwd=tmp_path)
    sums = [anndata.read_h5ad(path).to_df() for path in tmp_path.glob("*.h5ad")]
    if not sums:
        pytest.skip("R lacks SeuratObject or SingleCellExperiment")
    assert len(sums) == 3 and sums[0].shape == (4, 230)
    for other in sums[1:]:
        assert_frame_equal(other, sums[0])


def examples(page, language):
    text = (ROOT / "docs" / page).read_text()
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))


def test_the_python_manual(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    start, enrichment = examples("python.md", "python").split("import gseapy")
    names = {}
    exec(start, names)
    truth = pd.read_csv("cohort.truth.tsv", sep="\t")
    truth = truth[truth["cell_type"] == names["cell_type"]]
    change = truth.set_index("gene")["log2_fold_change"]
    sets = {"up": change > 0, "down": change < 0, "neither": (change == 0).cumsum().between(1, 99)}
    lines = ["\t".join([name, "", *change.index[among]]) for name, among in sets.items()]
    Path("sets.gmt").write_text("\n".join(lines))
    exec("import gseapy" + enrichment, names)
    found = names["enriched"].set_index("Term")
    assert found.loc["up", "NES"] > 0 > found.loc["down", "NES"]
    assert found.loc[["up", "down"], "FDR q-val"].max() < 0.05
    assert Path("volcano.pdf").exists()


@needs_r
def test_the_r_manual(tmp_path):
    rscript(examples("r.md", "r") + "\nstopifnot(any(result$significant))", cwd=tmp_path)
    assert (tmp_path / "results/report.html").exists()
