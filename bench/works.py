"""A piece of work, and its time through the command line, Python and R, or by a peer."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from timing import Command, Timing, best, printed, reading

HERE = Path(__file__).resolve().parent
# As Python and R name them.
Options = Mapping[str, str | int | Path | list[str]]


def flags(options: Options) -> list[str]:
    words = []
    for name, value in options.items():
        text = ",".join(value) if isinstance(value, list) else str(value)
        words += ["--" + name.replace("_", "-"), text]
    return words


def script(name: str, *arguments: str | Path) -> list[list[float]] | None:
    return printed(["Rscript" if name.endswith(".R") else sys.executable, HERE / name, *arguments])


@dataclass(frozen=True)
class Work:
    command: str
    inputs: Sequence[Path]
    options: Options

    def in_shell(self, program: Path, results: Path) -> Timing:
        """A run writes its table and report into `results`."""
        options = {"out": results, **self.options} if self.command == "run" else self.options
        reading(self.inputs)
        command: Command = [program, self.command, *self.inputs, *flags(options)]
        return best(command)


def in_package(name: str, cells: Path, works: Iterable[Work]) -> list[list[float]] | None:
    """Each work's wall seconds and added megabytes by a script that holds `cells` in memory."""
    listed = []
    for work in works:
        options = dict(work.options)
        path = work.inputs[0] if work.inputs else options.pop("out")
        given = {"command": work.command, "path": None if path == cells else path}
        listed.append({**given, "options": options})
    return script(name, cells, json.dumps(listed, default=str))


@dataclass(frozen=True)
class Peer:
    """Another program's time."""

    wall: float
    cpu: float
    is_extrapolated: bool = False
    megabytes: float | None = None

    @staticmethod
    def of(name: str, *arguments: str | Path) -> "Peer | None":
        """None if it is not installed."""
        lines = script(f"peers/{name}", *arguments)
        if lines is None:
            return None
        wall, cpu, is_extrapolated, *memory = lines[-1]
        return Peer(wall, cpu, bool(is_extrapolated), *memory)

    @staticmethod
    def scanpy(paths: Sequence[Path]) -> "Peer | None":
        """The faster of two runs, because the first often waits for the system's memory."""
        runs = [Peer.of("scanpy_sum.py", *paths) for _ in range(2)]
        return min(filter(None, runs), key=lambda run: run.wall, default=None)
