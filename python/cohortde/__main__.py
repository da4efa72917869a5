"""The `cohortde` command."""

import sys

from . import _native


def main() -> int:
    """Runs the command, and returns its exit status."""
    return _native.main(["cohortde", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
