"""Runs the manual's examples, and checks its links."""

import os
import re
import subprocess
from pathlib import Path

import anndata as ad
import pandas as pd
import pytest
import scipy.io

from support import KANG, PROGRAM, ROOT, needs_kang, needs_r, rscript

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language):
    """The blocks marked as in that language, joined. Commands that install, or that need the
    reader's own data, are not marked."""
    pattern = rf"^```{language}\n(.*?)^```"
    return "\n".join(re.findall(pattern, page.read_text(), re.DOTALL | re.MULTILINE))


def run(page, folder):
    path = {"PATH": f"{PROGRAM.parent}{os.pathsep}{os.environ['PATH']}"}
    command = ["bash", "-euo", "pipefail", "-c", examples(page, "sh")]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if examples(p, "sh") and p.stem != "tutorial"],
    ids=lambda page: page.name,
)
def test_examples_run(page, tmp_path):
    assert run(page, tmp_path)


@needs_kang
def test_the_tutorial_finds_the_interferon_response(tmp_path):
    cells, folder = ad.read_h5ad(KANG), tmp_path / "kang"
    folder.mkdir()
    scipy.io.mmwrite(folder / "matrix.mtx", cells.X.T.astype(int))
    (folder / "barcodes.tsv").write_text("".join(f"{name}\n" for name in cells.obs_names))
    (folder / "genes.tsv").write_text("".join(f"{name}\t{name}\n" for name in cells.var_names))
    cells.obs.to_csv(tmp_path / "cells.csv")
    assert "ISG15 true 5." in run(ROOT / "docs/tutorial.md", tmp_path)
    for out in ("results", "deseq2"):
        rows = pd.read_csv(tmp_path / out / "results.tsv", sep="\t", index_col="gene")
        rows = rows.loc[["ISG15", "IFI6", "MX1"]]
        assert rows.significant.all() and (rows.log2FoldChange > 3).all()


def test_the_python_manual(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    start, enrichment = examples(ROOT / "docs/python.md", "python").split("import gseapy")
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
    code = examples(ROOT / "docs/r.md", "r")
    rscript(code + "\nstopifnot(any(result$significant))", cwd=tmp_path)
    assert (tmp_path / "results/report.html").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
