"""Where the tests find the program and the data, and how they run R."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).absolute().parents[1]
PROGRAM = Path(os.environ.get("COHORTDE", ROOT / "target/release/cohortde"))
FORMATS = ROOT.parent / "shared/data/formats"
KANG = ROOT.parent / "shared/data/kang/kang_b_cells.h5ad"

needs_kang = pytest.mark.skipif(not KANG.exists(), reason="needs the Kang data")
needs_r = pytest.mark.skipif(shutil.which("Rscript") is None, reason="R is not installed")


def rscript(code, *arguments, cwd):
    (cwd / "script.R").write_text(code)
    subprocess.run(["Rscript", "script.R", *arguments], cwd=cwd, check=True)
