"""crest-sc's CPU seconds for DESeq2's model on the summed counts of the largest cell type.

usage: crest_sc.py INPUT.h5ad
"""

import sys
import time

import polars as pl
from crest.deseq2 import DESeq2
from sums import summed


def main() -> None:
    samples, counts = summed(sys.argv[1])
    largest = samples.groupby("cell_type", observed=True).cells.sum().idxmax()
    rows = samples.cell_type == largest
    obs = pl.DataFrame({name: samples[name][rows].tolist() for name in ("age", "sex", "condition")})
    matrix = counts[rows].to_numpy()
    start = time.process_time()
    DESeq2(matrix, obs, "~ age + sex + condition", quiet=True).results()
    print(f"{time.process_time() - start:.3f}")


if __name__ == "__main__":
    main()
