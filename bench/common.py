"""What the measuring scripts share: running a command, and printing Markdown tables."""

import subprocess
from collections.abc import Iterable

# The analysis of a cohort from `simulate --design ideas`.
IDEAS = "--sample sample --test condition --reference control --adjust age --method ideas".split()


def call(*command: object) -> None:
    """Runs a command quietly, and exits with its message if it fails."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr or done.returncode)


def row(cells: Iterable[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def head(*names: str) -> None:
    row(names)
    print("|---" * len(names) + "|")
