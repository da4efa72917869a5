"""crest-sc's wall and CPU seconds for DESeq2's model on the summed counts of every cell type.

usage: crest_sc.py SUMMARY.h5ad ROWS.csv FORMULA
"""

import sys
import time

import anndata as ad
import polars as pl
from crest.deseq2 import DESeq2


def main() -> None:
    summary, rows, formula = sys.argv[1:]
    counts = ad.read_h5ad(summary).X.astype("i8")
    types = pl.read_csv(rows).partition_by("cell_type")
    wall, cpu = time.perf_counter(), time.process_time()
    for samples in types:
        DESeq2(counts[samples["row"].to_numpy()], samples, formula, quiet=True).results()
    print(time.perf_counter() - wall, time.process_time() - cpu, 0)


if __name__ == "__main__":
    main()
