"""Runs the manual's shell examples, and checks its links."""

import os
import re
import subprocess
from pathlib import Path

import anndata as ad
import pandas as pd
import pytest
import scipy.io

ROOT = Path(__file__).absolute().parents[1]
KANG = ROOT.parent / "shared/data/kang/kang_b_cells.h5ad"
COMMAND = Path(os.environ.get("COHORTDE", ROOT / "target/release/cohortde"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    """The blocks marked `sh`. Commands for the reader's own data, or that install, are not."""
    return re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def run(page, folder):
    path = {"PATH": f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}"}
    command = ["bash", "-euo", "pipefail", "-c", "\n".join(examples(page))]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "page", [p for p in PAGES if examples(p) and p.stem != "tutorial"], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path):
    assert run(page, tmp_path)


@pytest.mark.skipif(not KANG.exists(), reason="needs the Kang data")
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
