"""Paths and AnnData objects as the inputs that Rust takes."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._errors import DataError
from ._matrices import Arrays, Blocks, InFile, described, is_dask
from ._options import Pathish
from ._tables import Table

if TYPE_CHECKING:
    from anndata import AnnData

Data: TypeAlias = "AnnData | Pathish | Iterable[AnnData | Pathish]"
_Picks: TypeAlias = NDArray[np.uintp] | None


@dataclass
class Layer:
    """A stored matrix, and the positions in it of an object's cells and genes."""

    name: str
    genes: Table
    counts: Arrays | InFile | Blocks
    size: tuple[int, int]
    cell_picks: _Picks
    gene_picks: _Picks


@dataclass
class Object:
    """An AnnData."""

    name: str
    cells: Table
    layers: list[Layer]


Input: TypeAlias = str | Object


def inputs(data: Data, layer: str | None) -> list[Input]:
    """Describes each input. Only the named `layer`, if any, has to be of a readable kind."""
    items: list[Any] = list(data) if _is_several(data) else [data]  # type: ignore[arg-type]
    names = [f"AnnData {at + 1}" for at in range(len(items))] if len(items) > 1 else ["AnnData"]
    return [_input(item, name, layer) for item, name in zip(items, names, strict=False)]


def _is_several(data: object) -> bool:
    return isinstance(data, list | tuple | Iterator)


def _input(item: Any, name: str, layer: str | None) -> Input:
    if isinstance(item, str | os.PathLike):
        return os.path.expanduser(item)
    from anndata import AnnData

    if not isinstance(item, AnnData):
        kind = type(item).__name__
        raise TypeError(f"data must be an AnnData, a path or a list of them, and not a {kind}")
    layers = []
    for key, genes, matrix, picks in _matrices(item):
        try:
            counts = _in_file(item, key) if _is_in_file(item, key) else described(matrix)
        except TypeError as error:
            if layer not in (None, key):
                continue
            remedy = "convert it to a NumPy or SciPy matrix, or choose another with layer="
            raise DataError(f"{name}: '{key}' cannot be read, as {error}; {remedy}") from error
        layers.append(Layer(key, genes, counts, matrix.shape, *picks))
    return Object(name, Table(item.obs), layers)


def _matrices(adata: Any) -> Iterator[tuple[str, Table, Any, tuple[_Picks, _Picks]]]:
    """Each matrix's name and genes, the matrix as stored, and the picks from it."""
    # Asking a view for a matrix would copy it, and anndata has no public way to its parent.
    parent = adata._adata_ref if adata.is_view else adata
    picks: tuple[_Picks, _Picks] = (None, None)
    if adata.is_view:
        picks = _positions(adata._oidx, parent.n_obs), _positions(adata._vidx, parent.n_vars)
    genes, has_x = Table(adata.var), not parent.isbacked or "X" in _file(parent)

    if has_x and (matrix := parent.X) is not None:
        # Dask slices lazily, and better knows which blocks it then needs.
        yield (
            ("X", genes, adata.X, (None, None)) if is_dask(matrix) else ("X", genes, matrix, picks)
        )
    for key in sorted(key for key in parent.layers if key is not None):
        # A layer may itself be called `raw` or `X`.
        is_taken = key == "X" or (key == "raw" and adata.raw is not None)
        name, matrix = f"layers/{key}" if is_taken else key, parent.layers[key]
        if is_dask(matrix):
            yield name, genes, adata.layers[key], (None, None)
        else:
            yield name, genes, matrix, picks
    if adata.raw is not None:
        # A view has its own copy of raw, unless it is backed.
        raw, cells = (parent.raw, picks[0]) if parent.isbacked else (adata.raw, None)
        yield "raw", Table(raw.var), raw.X, (cells, None)


def _positions(index: Any, count: int) -> _Picks:
    if isinstance(index, slice) and index == slice(None):
        return None
    return np.ascontiguousarray(np.arange(count, dtype=np.uintp)[index]).reshape(-1)


def _file(adata: Any) -> Any:
    if not adata.file.is_open:
        adata.file.open()
    return adata.file["/"].file


def _is_in_file(adata: Any, name: str) -> bool:
    return bool(adata.isbacked and (name == "X" or (name == "raw" and adata.raw is not None)))


def _in_file(adata: Any, name: str) -> InFile:
    _file(adata).flush()
    return InFile(os.path.abspath(adata.filename), name)


def files(given: list[Input]) -> Iterator[str]:
    """The files that the inputs are known to be read from."""
    for item in given:
        if isinstance(item, str):
            yield item
        else:
            yield from (of.counts.path for of in item.layers if isinstance(of.counts, InFile))
