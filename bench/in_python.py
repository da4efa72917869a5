"""Times cohortde.run on an AnnData that is already in memory. Linux only.

usage: in_python.py INPUT.h5ad --sample donor --test condition [any option of `cohortde run`]

Prints wall seconds, CPU seconds, and the megabytes that the run added to the peak memory.
"""

import contextlib
import json
import sys
import time
from pathlib import Path
from typing import Any

import anndata

from cohortde import run

LISTS = {"sample", "adjust", "categorical", "cell_adjust"}


def options(words: list[str]) -> dict[str, Any]:
    """Flags that each have a value, as keyword arguments."""
    found: dict[str, Any] = {}
    for flag, text in zip(words[::2], words[1::2], strict=True):
        name = flag.removeprefix("--").replace("-", "_")
        found[name] = text.split(",") if name in LISTS else text
        with contextlib.suppress(ValueError):
            found[name] = json.loads(text)
    return found


def megabytes(field: str) -> float:
    """One of the process's figures of memory."""
    fields = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(fields[field].split()[0]) * 1024 / 1e6


def main() -> None:
    cells = anndata.read_h5ad(sys.argv[1])
    # This makes the kernel forget the peak that reading reached.
    Path("/proc/self/clear_refs").write_text("5")
    before, wall, cpu = megabytes("VmRSS"), time.perf_counter(), time.process_time()
    run(cells, progress=False, **options(sys.argv[2:]))
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print("wall_seconds\tcpu_seconds\tadded_mb")
    print(f"{wall:.2f}\t{cpu:.2f}\t{megabytes('VmHWM') - before:.0f}")


if __name__ == "__main__":
    main()
