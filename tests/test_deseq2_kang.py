"""`--method deseq2` against R's DESeq2 on the paired B cells of Kang et al. (2018)."""

import subprocess

import anndata as ad
import numpy as np
import pandas as pd
import pytest

from support import KANG, PROGRAM, needs_kang, needs_r, rscript

DESEQ2 = """
suppressMessages(library(DESeq2))
table <- read.csv("sums.csv", check.names = FALSE)
samples <- data.frame(ind = factor(table$ind), stim = factor(table$stim))
fit <- DESeq(DESeqDataSetFromMatrix(t(table[-(1:2)]), samples, ~ ind + stim), quiet = TRUE)
write.csv(results(fit), "deseq2.csv")
"""

pytestmark = needs_kang


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    out = tmp_path_factory.mktemp("kang")
    options = ["--donor", "ind", "--test", "stim", "--reference", "ctrl", "--method", "deseq2"]
    subprocess.run([PROGRAM, "run", KANG, *options, "--out", out], check=True)
    return pd.read_csv(out / "results.tsv", sep="\t", index_col="gene")


def test_interferon_genes_are_strongly_up(results):
    rows = results.loc[["ISG15", "IFI6", "MX1"]]
    assert (rows.log2FoldChange > 3).all() and (rows.padj < 1e-20).all()


@needs_r
def test_every_gene_agrees_with_r(results, tmp_path):
    probe = ["Rscript", "-e", "quit(status = system.file(package = 'DESeq2') == '')"]
    if subprocess.run(probe, check=False).returncode:
        pytest.skip("needs R with DESeq2")
    data = ad.read_h5ad(KANG)
    sums = data.to_df().groupby([data.obs.ind, data.obs.stim], observed=True).sum()
    sums.astype(int).to_csv(tmp_path / "sums.csv")
    rscript(DESEQ2, cwd=tmp_path)
    want = pd.read_csv(tmp_path / "deseq2.csv", index_col=0)
    assert list(results.index) == list(want.index)
    for column in want:
        np.testing.assert_allclose(results[column], want[column], 1e-3, 1e-5, err_msg=column)
