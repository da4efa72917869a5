"""Differential expression in single-cell RNA-seq studies of many donors.

>>> result = cohortde.run(adata, sample="donor", cell_type="cell_type", test="condition")
>>> result.table.query("significant")
"""

import importlib
from typing import TYPE_CHECKING

from ._errors import DataError, DesignError, Error, FileError, OptionsError
from ._native import VERSION

if TYPE_CHECKING:
    from ._api import Denoised, denoise, inspect, run, simulate, summarize
    from ._result import Result

__version__ = VERSION

__all__ = [
    "DataError",
    "Denoised",
    "DesignError",
    "Error",
    "FileError",
    "OptionsError",
    "Result",
    "denoise",
    "inspect",
    "run",
    "simulate",
    "summarize",
]


def __getattr__(name: str) -> object:
    # The command starts here too, and should not wait for pandas and anndata to load.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("._api", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
