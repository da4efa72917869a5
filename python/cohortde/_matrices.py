"""Each kind of matrix that an AnnData holds, described for Rust without reading or copying it."""

import sys
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ._tables import numbers

# A matrix on disk is sliced into blocks of about this many counts, zeros included.
_BLOCK = 1 << 24


@dataclass
class Arrays:
    """A matrix in memory."""

    size: tuple[int, int]
    by_gene: bool
    values: NDArray[Any]
    compressed: tuple[NDArray[Any], NDArray[Any]] | None = None


@dataclass
class InFile:
    """The matrix of a backed AnnData, which Rust reads from the file."""

    path: str
    matrix: str


class Blocks:
    """A matrix that is read a block of cells at a time, or of genes if it is stored so."""

    by_gene: bool
    sizes: list[int]

    def parts(self, number: int) -> list[Any]:
        """The pieces that lie side by side in a block."""
        raise NotImplementedError

    def compute(self, number: int) -> Arrays:
        """A block, with the layout of the whole."""
        parts = self.parts(number)
        if not sparse.issparse(parts[0]):
            dense = parts[0] if len(parts) == 1 else np.hstack(parts)
            return Arrays(dense.shape, self.by_gene, numbers(dense.T if self.by_gene else dense))
        block: Any = parts[0] if len(parts) == 1 else sparse.hstack(parts)
        return _sparse(block.asformat("csc" if self.by_gene else "csr"))

    @cached_property
    def per_line(self) -> int:
        """About how many entries a cell has, or a gene."""
        first = next((number for number, size in enumerate(self.sizes) if size), None)
        return 0 if first is None else len(self.compute(first).values) // self.sizes[first]


class Sliced(Blocks):
    """An HDF5 or Zarr array, or one of anndata's sparse data sets."""

    def __init__(self, matrix: Any) -> None:
        self._matrix = matrix
        self.by_gene = getattr(matrix, "format", None) == "csc"
        lines, width = matrix.shape[::-1] if self.by_gene else matrix.shape
        self._step = max(1, _BLOCK // max(1, width))
        self.sizes = [min(self._step, lines - start) for start in range(0, lines, self._step)]

    def parts(self, number: int) -> list[Any]:
        lines = slice(number * self._step, number * self._step + self.sizes[number])
        return [self._matrix[:, lines] if self.by_gene else self._matrix[lines]]


class Lazy(Blocks):
    """A Dask array. Each of Rust's threads computes the blocks that it needs."""

    def __init__(self, array: Any) -> None:
        self.by_gene = array.numblocks[0] == 1 and array.numblocks[1] > 1
        self.sizes = [int(size) for size in array.chunks[self.by_gene]]
        self._grid = array.to_delayed().T if self.by_gene else array.to_delayed()
        cluster = sys.modules.get("distributed")
        self.is_persisted = bool(cluster and cluster.futures_of(array))

    def parts(self, number: int) -> list[Any]:
        import dask.base

        scheduler: Any = "synchronous"
        if self.is_persisted:
            import distributed

            scheduler = distributed.get_client()
        return list(dask.base.compute(*self._grid[number], scheduler=scheduler))


def is_dask(matrix: object) -> bool:
    """Whether it is a Dask array."""
    return hasattr(matrix, "__dask_graph__")


def described(matrix: Any) -> Arrays | Blocks:
    """Raises TypeError for a matrix that cannot be read."""
    if is_dask(matrix):
        return Lazy(matrix)
    if sparse.issparse(matrix):
        return _sparse(matrix)
    if isinstance(matrix, np.ndarray):
        by_gene = matrix.flags.f_contiguous and not matrix.flags.c_contiguous
        return Arrays(matrix.shape, by_gene, numbers(matrix.T if by_gene else matrix))
    if type(matrix).__module__.partition(".")[0] in ("anndata", "h5py", "zarr"):
        return Sliced(matrix)
    raise TypeError(f"it is a {type(matrix).__module__}.{type(matrix).__name__}")


def _sparse(matrix: Any) -> Arrays:
    if matrix.format != "csc":
        matrix = matrix.tocsr()
    compressed = numbers(matrix.indptr), numbers(matrix.indices)
    return Arrays(matrix.shape, matrix.format == "csc", numbers(matrix.data), compressed)
