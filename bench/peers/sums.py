"""Sums a simulated cohort's counts by sample and cell type, for the peers that start from sums.

usage: sums.py INPUT.h5ad OUT.tsv
"""

import sys

import anndata as ad
import numpy as np
import pandas as pd
import scipy.sparse as sp

COLUMNS = ["cell_type", "sample", "condition", "age", "sex"]
BLOCK = 10_000


def summed(path: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The samples of each cell type, with their numbers of cells, and their counts of each gene."""
    data = ad.read_h5ad(path, backed="r")
    groups = data.obs.groupby(COLUMNS, observed=True)
    cells = np.arange(data.n_obs)
    member = sp.csc_matrix((np.ones(data.n_obs), (groups.ngroup(), cells)))
    counts = np.zeros((groups.ngroups, data.n_vars))
    for start in range(0, data.n_obs, BLOCK):
        block = slice(start, start + BLOCK)
        counts += (member[:, block] @ data.X[block]).toarray()
    samples = groups.size().reset_index(name="cells")
    return samples, pd.DataFrame(counts.astype(np.int64), columns=data.var_names)


if __name__ == "__main__":
    pd.concat(summed(sys.argv[1]), axis=1).to_csv(sys.argv[2], sep="\t", index=False)
