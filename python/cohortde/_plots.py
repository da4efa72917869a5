"""Figures with Matplotlib. Labels are the user's text, so none is read as mathematics."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator

from ._errors import DataError

# Okabe and Ito's colours, which are told apart with any colour vision.
_BLUE, _RED, _GREEN = "#0072b2", "#d55e00", "#009e73"
_COLOURS = [_BLUE, _RED, _GREEN, "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#f0e442"]
_STYLES = ["-", "--", ":", "-."]


def volcano(rows: pd.DataFrame, title: str, labels: int, ax: Axes | None) -> Axes:
    """One cell type's rows of one contrast."""
    rows = rows.dropna(subset=["log2FoldChange", "pvalue"])
    if rows.empty:
        raise DataError(f"{title} has no gene with both a fold change and a p-value")
    x = rows["log2FoldChange"].to_numpy()
    y = -np.log10(rows["pvalue"].clip(lower=1e-300).to_numpy())
    called = rows["significant"].to_numpy()
    spread = called & (rows["change"] == "dispersion").to_numpy() if "change" in rows else False
    is_up = rows.get("log2FoldChangeShrunk", rows["log2FoldChange"]).to_numpy() > 0
    mean = called & np.logical_not(spread)

    ax = _axes(ax, title, ("log₂ fold change", "−log₁₀ p"))
    ax.scatter(x[~called], y[~called], s=6, c="#bbbbbb", linewidths=0, rasterized=True)
    kinds = [("down", mean & ~is_up, _BLUE), ("up", mean & is_up, _RED)]
    for name, among, colour in [*kinds, ("dispersion alone", called & spread, _GREEN)]:
        if among.any():
            label = f"{name} ({among.sum()})"
            ax.scatter(x[among], y[among], s=12, c=colour, linewidths=0, label=label)
    names = rows["symbol"].fillna(rows["gene"]) if "symbol" in rows else rows["gene"]
    top = [at for at in np.argsort(-y, kind="stable") if called[at]][:labels]
    _name_points(ax, [(names.iloc[at], x[at], y[at]) for at in top])
    if called.any():
        ax.legend(frameon=False, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def _name_points(ax: Axes, points: list[tuple[str, float, float]]) -> None:
    """Names points, the highest first, and moves a name down where one is in its way."""
    ax.margins(x=0.25)
    line = 0.05 * np.ptp(ax.get_ylim())
    free = {False: np.inf, True: np.inf}
    for name, x, y in points:
        is_right = bool(x > 0)
        height = min(y, free[is_right])
        free[is_right] = height - line
        shift = 0.025 * np.ptp(ax.get_xlim()) * (1 if is_right else -1)
        ax.annotate(
            name,
            (x, y),
            (x + shift, height),
            ha="left" if is_right else "right",
            va="center",
            fontsize="x-small",
            parse_math=False,
            arrowprops={"arrowstyle": "-", "color": "#888888", "linewidth": 0.5, "shrinkA": 0},
        )


def distributions(fitted: dict[str, Any], title: str, ax: Axes | None) -> Axes:
    """A line per sample, coloured by its group, or by the tested number if there is one."""
    samples = [sample for sample in fitted["samples"] if sample["masses"]]
    if not samples:
        raise DataError(f"{title} has no fitted distributions; use the joint method, on cells")
    ax = _axes(ax, title, (f"Count in a cell of depth {fitted['depth']:,.0f}", "Share of cells"))
    scale = None
    if fitted["number"] is not None:
        numbers = [sample["number"] for sample in samples]
        scale = ScalarMappable(Normalize(min(numbers), max(numbers)), "viridis")
        ax.figure.colorbar(scale, ax=ax).set_label(fitted["number"], parse_math=False)

    lines = {}
    for sample in samples:
        group = sample["group"]
        colour = scale.to_rgba(sample["number"]) if scale else _COLOURS[group % len(_COLOURS)]
        style = _STYLES[(group if scale else group // len(_COLOURS)) % len(_STYLES)]
        (lines[group],) = ax.plot(
            sample["masses"], color=colour, linestyle=style, lw=1, alpha=0.7, label=sample["name"]
        )
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_ylim(bottom=0)

    absent = len(fitted["samples"]) - len(samples)
    note = f"{absent} without a fit not shown" if absent else None
    named = [group for group in sorted(lines) if fitted["groups"][group]]
    if named or note:
        names = [fitted["groups"][group] for group in named]
        legend = ax.legend([lines[group] for group in named], names, frameon=False, title=note)
        plt.setp(legend.get_texts(), parse_math=False)
    return ax


def _axes(ax: Axes | None, title: str, names: tuple[str, str]) -> Axes:
    if ax is None:
        _, ax = plt.subplots(figsize=(5.5, 3.8), layout="constrained")
    ax.set_title(title, parse_math=False)
    ax.set(xlabel=names[0], ylabel=names[1])
    ax.spines[["top", "right"]].set_visible(False)
    return ax
