"""Times whole commands."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float
    megabytes: float


def once(command: Command) -> Timing:
    # GNU time reports the command's own peak; a child of this process would inherit ours.
    with tempfile.NamedTemporaryFile("r") as usage:
        start = time.perf_counter()
        timed = ["/usr/bin/time", "-f", "%U %S %M", "-o", usage.name, *command]
        subprocess.run(timed, check=True, stdout=subprocess.DEVNULL)
        wall = time.perf_counter() - start
        user, system, kilobytes = map(float, usage.read().split())
    return Timing(wall, user + system, kilobytes * 1024 / 1e6)


def best(command: Command) -> Timing:
    """The fastest of up to five runs: those that start within twelve seconds."""
    runs = [once(command)]
    while len(runs) < 5 and sum(run.wall for run in runs) < 12:
        runs.append(once(command))
    return min(runs, key=lambda run: run.wall)


def printed(command: Command) -> list[list[float]] | None:
    """The numbers on each of a script's lines, or None if it fails, as when not installed."""
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        print(f"{command[1]} did not run: {done.stderr.strip()[-200:]}", file=sys.stderr)
        return None
    return [[float(word) for word in line.split()] for line in done.stdout.splitlines()]


def reading(paths: Iterable[Path]) -> float:
    """Wall seconds to read these files' bytes on all cores, once they are in the page cache."""
    step = 1 << 26
    files = [f for path in paths for f in ([path] if path.is_file() else path.rglob("*"))]
    parts = [(f, at) for f in files if f.is_file() for at in range(0, f.stat().st_size, step)]

    def read(part: tuple[Path, int]) -> None:
        buffer = bytearray(1 << 20)
        with part[0].open("rb", buffering=0) as file:
            file.seek(part[1])
            for _ in range(step >> 20):
                if not file.readinto(buffer):
                    break

    times = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for _ in range(2):
            start = time.perf_counter()
            list(pool.map(read, parts))
            times.append(time.perf_counter() - start)
    return min(times)
