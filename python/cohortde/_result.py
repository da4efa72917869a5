"""The outcome of an analysis."""

import html
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from . import _native
from ._errors import Error, OptionsError
from ._options import Pathish

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TALLY = ["cell_type", "samples", "cells", "tested", "significant", "up", "down", "dispersion"]


class Result:
    """What `cohortde.run` found.

    Attributes:
        table: A row per gene, cell type and contrast, with the columns of `results.tsv`.
        record: The content of `run.json`: the options, the samples, and what was estimated.
    """

    def __init__(self, analysis: _native.Analysis) -> None:
        self._kept: _native.Analysis | None = analysis
        self._overview = analysis.overview()
        columns = {name: _column(analysis, name) for name in analysis.header()}
        self.table = pd.DataFrame(columns, copy=False)
        self.record: dict[str, Any] = json.loads(analysis.record())

    @property
    def tally(self) -> pd.DataFrame:
        """The numbers of samples, cells and genes in each contrast and cell type."""
        rows = [row for contrast in self.record["contrasts"] for row in contrast["cell_types"]]
        return pd.DataFrame(rows, columns=["contrast", *_TALLY])

    @property
    def tree(self) -> dict[str, str]:
        """Each contrast's tree of cell types, in Newick form; empty if the method has none."""
        return {of["name"]: of["newick"] for of in self.record["contrasts"] if "newick" in of}

    @property
    def notes(self) -> list[str]:
        """How the input was read and the model was built."""
        return list(self.record["notes"])

    @property
    def left_out(self) -> pd.DataFrame:
        """The cells, samples, cell types and genes that were left out, a row per reason."""
        return pd.DataFrame(self.record["left_out"], columns=["unit", "count", "reason", "names"])

    def write(self, folder: Pathish) -> None:
        """Writes `results.tsv`, `report.html` and `run.json`, as the command does."""
        self._analysis.write(Path(folder).expanduser())

    def volcano(
        self,
        cell_type: str | None = None,
        contrast: str | None = None,
        *,
        labels: int = 8,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Plots each gene's fold change against its p-value, and colours the significant ones.

        Args:
            cell_type, contrast: Which to plot; needed only if there are several.
            labels: The number of significant genes to name.
            ax: Where to draw; a new figure by default.
        """
        from . import _plots

        cell_type = self._chosen("cell_type", cell_type)
        contrast = self._chosen("contrast", contrast)
        is_shown = (self.table["cell_type"] == cell_type) & (self.table["contrast"] == contrast)
        return _plots.volcano(self.table[is_shown], f"{cell_type}: {contrast}", labels, ax)

    def distributions(
        self,
        gene: str,
        cell_type: str | None = None,
        contrast: str | None = None,
        *,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Plots each sample's fitted distribution of one gene's count in a cell.

        Args:
            gene: Its identifier, or else its symbol.
            cell_type, contrast: Which to plot; needed only if there are several.
            ax: Where to draw; a new figure by default.
        """
        from . import _plots

        cell_type = self._chosen("cell_type", cell_type)
        contrast = self._chosen("contrast", contrast)
        places = (
            self._labels("cell_type").index(cell_type),
            self._labels("contrast").index(contrast),
        )
        fitted = json.loads(self._analysis.distributions(gene, *places))
        return _plots.distributions(fitted, f"{gene} in {cell_type}", ax)

    def _labels(self, column: str) -> list[str]:
        return list(self.tally[column].unique())

    def _chosen(self, column: str, label: str | None) -> str:
        known = self._labels(column)
        if label is None and len(known) == 1:
            return known[0]
        if label is None or str(label) not in known:
            raise OptionsError(f"{column} must be one of {', '.join(map(repr, known))}")
        return str(label)

    @property
    def _analysis(self) -> _native.Analysis:
        if self._kept is None:
            raise Error("a pickled or copied result keeps only its tables; run the analysis again")
        return self._kept

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_kept": None}

    def __repr__(self) -> str:
        return "\n".join(self._overview)

    def _repr_html_(self) -> str:
        options = self.record["options"]
        title = f"cohortde: {options['method']}, FDR {options['fdr']}"
        tally = (
            self.tally if options["method"] == "joint" else self.tally.drop(columns="dispersion")
        )
        notes = self._overview[: self._overview.index("")]
        items = "".join(f"<li>{html.escape(note)}</li>" for note in notes)
        # The classes keep a label's dollar signs from being typeset.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{html.escape(title)}</b></p>'
            f"{tally.to_html(index=False, border=0)}<ul>{items}</ul></div>"
        )


def _column(analysis: _native.Analysis, name: str) -> Any:
    column = analysis.column(name)
    if not isinstance(column, tuple):
        return column
    levels, codes = column
    if name in ("gene", "symbol"):
        # Plain text, since these become the index of other tools' inputs.
        return np.array([*levels, None], dtype=object)[codes]
    return pd.Categorical.from_codes(codes, categories=pd.Index(levels))
