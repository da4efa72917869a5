"""Times the Python package's functions on an AnnData that is already in memory. Linux only.

usage: in_python.py INPUT.h5ad WORKS

WORKS is a JSON list of objects with a `command`, its `options`, and a `path` that stands in for the
cells or is null. Each gets a line: wall seconds, and the megabytes added to the peak memory.
"""

import contextlib
import io
import json
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import anndata

import cohortde


def megabytes(field: str) -> float:
    """One of the process's figures of memory."""
    fields = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(fields[field].split()[0]) * 1024 / 1e6


def once(work: Callable[[], object]) -> tuple[float, float]:
    # This makes the kernel forget the peak so far.
    Path("/proc/self/clear_refs").write_text("5")
    before, start = megabytes("VmRSS"), time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        work()
    return time.perf_counter() - start, megabytes("VmHWM") - before


def main() -> None:
    cells = anndata.read_h5ad(sys.argv[1])
    for work in json.loads(sys.argv[2]):
        function = getattr(cohortde, work["command"])
        call = partial(function, work["path"] or cells, **work["options"])
        runs = [once(call)]
        while len(runs) < 3 and sum(wall for wall, _ in runs) < 4:
            runs.append(once(call))
        print(min(wall for wall, _ in runs), runs[0][1])


if __name__ == "__main__":
    main()
