"""A data frame as Rust reads it: a column at a time, as numbers or as labels."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray


class Table:
    """The cells' or the genes' table."""

    def __init__(self, frame: Any) -> None:
        # A lazily read AnnData keeps its tables on disk.
        self._frame = pd.DataFrame(frame if isinstance(frame, pd.DataFrame) else frame.to_memory())
        self.rows = len(self._frame)
        self.names = [str(name) for name in self._frame.columns]
        self.factors = [
            name
            for name, dtype in zip(self.names, self._frame.dtypes, strict=True)
            if isinstance(dtype, pd.CategoricalDtype) and _is_numeric(dtype.categories.dtype)
        ]

    def index(self) -> list[str]:
        """Each row's name."""
        return [str(name) for name in self._frame.index.tolist()]

    def column(self, name: str) -> NDArray[Any] | tuple[list[str], NDArray[np.int64]]:
        """Numbers, of which NaN is missing; or levels and codes, of which -1 is."""
        if self.names.count(name) > 1:
            raise ValueError(f"several columns are called '{name}'; rename one")
        column = self._frame.iloc[:, self.names.index(name)]
        is_factor = name in self.factors
        dtype = column.cat.categories.dtype if is_factor else column.dtype
        if not _is_numeric(dtype):
            codes, levels = pd.factorize(column)
            return [str(level) for level in levels], codes.astype(np.int64)
        stored = np.dtype(getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype)))
        if stored.kind != "f" and column.hasnans:
            stored = np.dtype(np.float64)
        return numbers(column.astype(stored).to_numpy())


def _is_numeric(dtype: Any) -> bool:
    return dtype.kind in "iuf"


def numbers(array: NDArray[Any]) -> NDArray[Any]:
    """An array flat, in a type that Rust borrows. It is copied only if it has to be."""
    if array.dtype.kind not in "biuf":
        raise TypeError(f"it holds {array.dtype}, and not numbers")
    if array.dtype.kind == "b":
        array = array.view(np.uint8)
    dtype = array.dtype.newbyteorder("=")
    if dtype.kind == "f" and dtype.itemsize not in (4, 8):
        dtype = np.dtype(np.float32)
    return np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"]).reshape(-1)
