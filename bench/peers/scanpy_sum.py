"""scanpy's wall seconds, CPU seconds and peak megabytes to read cells and sum them by sample.

usage: scanpy_sum.py INPUT...

Imports are not timed. Files without columns, which are the 10x ones, are read and summed whole.
"""

import resource
import sys
import time
from pathlib import Path

import anndata as ad
import scanpy as sc

READERS = {".h5ad": ad.read_h5ad, ".zarr": ad.read_zarr, ".h5": sc.read_10x_h5, "": sc.read_10x_mtx}


def main() -> None:
    wall, cpu = time.perf_counter(), time.process_time()
    for path in map(Path, sys.argv[1:]):
        cells = READERS[path.suffix](path)
        if "sample" in cells.obs:
            sc.get.aggregate(cells, by=["sample", "cell_type"], func="sum")
        else:
            cells.X.sum(axis=0)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(wall, cpu, 0, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6)


if __name__ == "__main__":
    main()
