"""`--method deseq2` against R's DESeq2 on the paired B cells of Kang et al. (2018)."""

import os
import shutil
import subprocess
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).absolute().parents[1]
KANG = ROOT.parent / "shared/data/kang/kang_b_cells.h5ad"
COMMAND = os.environ.get("COHORTDE", ROOT / "target/release/cohortde")
DESEQ2 = """
suppressMessages(library(DESeq2))
table <- read.csv("sums.csv", check.names = FALSE)
samples <- data.frame(ind = factor(table$ind), stim = factor(table$stim))
fit <- DESeq(DESeqDataSetFromMatrix(t(table[-(1:2)]), samples, ~ ind + stim), quiet = TRUE)
write.csv(results(fit), "deseq2.csv")
"""

pytestmark = pytest.mark.skipif(not KANG.exists(), reason="needs the Kang data")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    out = tmp_path_factory.mktemp("kang")
    options = ["--donor", "ind", "--test", "stim", "--reference", "ctrl", "--method", "deseq2"]
    subprocess.run([COMMAND, "run", KANG, *options, "--out", out], check=True)
    return pd.read_csv(out / "results.tsv", sep="\t", index_col="gene")


def test_interferon_genes_are_strongly_up(results):
    rows = results.loc[["ISG15", "IFI6", "MX1"]]
    assert (rows.log2FoldChange > 3).all() and (rows.padj < 1e-20).all()


def test_every_gene_agrees_with_r(results, tmp_path):
    probe = ["Rscript", "-e", "quit(status = system.file(package = 'DESeq2') == '')"]
    if not shutil.which("Rscript") or subprocess.run(probe, check=False).returncode:
        pytest.skip("needs R with DESeq2")
    data = ad.read_h5ad(KANG)
    sums = data.to_df().groupby([data.obs.ind, data.obs.stim], observed=True).sum()
    sums.astype(int).to_csv(tmp_path / "sums.csv")
    subprocess.run(["Rscript", "-e", DESEQ2.strip()], cwd=tmp_path, check=True)
    want = pd.read_csv(tmp_path / "deseq2.csv", index_col=0)
    assert list(results.index) == list(want.index)
    for column in want:
        np.testing.assert_allclose(results[column], want[column], 1e-3, 1e-5, err_msg=column)
