"""Simulated cohorts with known truth, most of which break an assumption of the joint model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import anndata
import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Scenario:
    """A cohort. The cell types form two lineages, and spreads are of natural logs."""

    about: str
    controls: int = 12
    cases: int = 12
    types: int = 6
    cells: float = 90.0
    """Per sample and cell type, on average."""
    genes: int = 1500
    changed: float = 0.3
    """The share of the genes that change somewhere."""
    effect: float = 0.45
    in_dispersion: float = 0.3
    """The share of those that change in dispersion alone."""
    case_cells: float = 1.0
    case_depth: float = 1.0
    missing: float = 0.0
    """The chance that a donor has no cells of a type."""
    lineage_noise: bool = False
    """Donors' noise is common to a lineage, and not to all cell types."""
    opposite: bool = False
    responding: float = 1.0
    """The share of the cells that respond to a change in mean."""
    dropout: float = 0.0
    states: bool = False
    """Cells are in one of two states, whose shares vary between donors."""
    batch: float = 0.0
    """The share of the genes that an unrecorded batch moves."""
    outlier: float = 1.0
    """The first case's noise over that of the other donors."""
    extreme: float = 0.0
    """The chance that a cell has 50 times its usual level of a gene."""


SCENARIOS = {
    "cohort": Scenario("Means and dispersions change"),
    "means": Scenario("Means alone change", in_dispersion=0.0),
    "zero-inflated": Scenario("Up to half of a gene's counts are lost", dropout=0.5),
    "bimodal": Scenario("Cells are in two states, in shares that vary by donor", states=True),
    "subpopulation": Scenario(
        "A quarter of the cells respond", responding=0.25, effect=1.2, in_dispersion=0.0
    ),
    "opposite": Scenario("The lineages change in opposite directions", opposite=True),
    "blocks": Scenario("Noise is correlated within lineages only", lineage_noise=True),
    "batch": Scenario("A hidden batch of 8 cases and 4 controls moves 30% of the genes", batch=0.3),
    "unequal": Scenario(
        "5 cases against 19, with a third of the cells at half the depth",
        controls=19,
        cases=5,
        case_cells=1 / 3,
        case_depth=0.5,
        effect=0.7,
    ),
    "outlier": Scenario("One sample is five times as noisy", outlier=5.0),
    "extreme-cells": Scenario("One count in 2,000 is raised 50-fold", extreme=5e-4),
    "missing": Scenario("Donors lack a third of the cell types", missing=1 / 3),
    "1-type": Scenario("1 cell type", types=1, cells=250),
    "50-types": Scenario("50 cell types", types=50, controls=8, cases=8, cells=40, genes=1000),
    "3-a-group": Scenario("3 donors a group", controls=3, cases=3, cells=200, effect=0.9),
    "500-a-group": Scenario(
        "500 donors a group; cases have half the cells",
        controls=500,
        cases=500,
        types=2,
        cells=25,
        genes=1000,
        effect=0.08,
        case_cells=0.5,
    ),
}


@dataclass(frozen=True)
class Genes:
    """Each gene's parameters; those with two axes are by cell type and gene."""

    level: Array
    overdispersion: Array
    donor_spread: Array
    common: Array
    mean_change: Array
    dispersion_change: Array
    batch: Array
    state: Array
    dropout: Array


def lineages(scenario: Scenario) -> Array:
    return np.arange(scenario.types) * 2 // scenario.types


def draw_genes(scenario: Scenario, random: np.random.Generator) -> Genes:
    count, shape = scenario.genes, (scenario.types, scenario.genes)
    lineage = lineages(scenario)
    on = random.random(count) < scenario.changed
    on = on & (random.random((2, count)) < 0.7)[lineage] & (random.random(shape) < 0.8)
    size = scenario.effect * random.lognormal(0, 0.4, count) * random.choice([-1, 1], count)
    size = on * size * random.lognormal(0, 0.3, shape)
    if scenario.opposite:
        size[lineage == 1] *= -1
    in_dispersion = random.random(count) < scenario.in_dispersion
    in_batch = random.random(count) < scenario.batch
    in_state = scenario.states & (random.random(count) < 0.3)
    return Genes(
        level=random.normal(-0.8, 1.3, count) + random.normal(0, 0.6, shape),
        overdispersion=random.lognormal(-0.8, 0.6, count),
        donor_spread=0.25 * random.lognormal(0, 0.35, count) * random.lognormal(0, 0.2, shape),
        common=random.uniform(0.2, 0.8, count),
        mean_change=size * ~in_dispersion,
        dispersion_change=1.5 * size * in_dispersion,
        batch=in_batch * random.normal(0, 0.8, count),
        state=in_state * random.normal(0, 1.5, count),
        dropout=scenario.dropout * random.random(count),
    )


def draw_cells(
    scenario: Scenario, genes: Genes, at: tuple[int, bool], own: Array, random: np.random.Generator
) -> Array:
    """The counts of a cell type in a case or control, whose own departures in log mean and in log
    overdispersion are the rows of `own`."""
    cell_type, is_case = at
    expected = scenario.cells * 2 ** np.sin(cell_type) * scenario.case_cells**is_case
    cells = random.poisson(expected * random.lognormal(-0.15, 0.55))
    depth = random.lognormal(random.normal(0, 0.2), 0.45, (cells, 1))
    log_mean = genes.level[cell_type] + own[0] + np.log(depth * scenario.case_depth**is_case)
    responds = random.random((cells, 1)) < scenario.responding
    log_mean += is_case * responds * genes.mean_change[cell_type]
    if scenario.states:
        log_mean += (random.random((cells, 1)) < random.beta(6, 9)) * genes.state
    mean = np.exp(log_mean)
    if scenario.dropout:
        mean *= random.random(mean.shape) >= genes.dropout
    if scenario.extreme:
        mean[random.random(mean.shape) < scenario.extreme] *= 50
    change = (is_case - 0.5) * genes.dispersion_change[cell_type]
    alpha = genes.overdispersion * np.exp(own[1] + change)
    return np.asarray(random.poisson(random.gamma(1 / alpha, alpha * mean)), dtype=np.float32)


def simulate(scenario: Scenario, seed: int) -> tuple[anndata.AnnData, pd.DataFrame]:
    """The cells, and per gene and cell type whether it changes."""
    random = np.random.default_rng(seed)
    genes, lineage = draw_genes(scenario, random), lineages(scenario)
    blocks, labels = [], []
    for donor in range(scenario.controls + scenario.cases):
        is_case = donor >= scenario.controls
        shared = random.normal(size=(2, 2, scenario.genes))
        batch = ((donor % 3 == 0) != is_case) * genes.batch
        noisiness = scenario.outlier if donor == scenario.controls else 1.0
        for cell_type in np.flatnonzero(random.random(scenario.types) >= scenario.missing):
            common = shared[lineage[cell_type] if scenario.lineage_noise else 0]
            noise = np.sqrt(genes.common) * common
            noise += np.sqrt(1 - genes.common) * random.normal(size=noise.shape)
            noise *= noisiness
            own = np.array([genes.donor_spread[cell_type] * noise[0] + batch, 0.2 * noise[1]])
            counts = draw_cells(scenario, genes, (int(cell_type), is_case), own, random)
            blocks.append(scipy.sparse.csr_matrix(counts))
            condition = "case" if is_case else "control"
            labels += [(f"s{donor:04}", f"t{cell_type:02}", condition)] * len(counts)

    names = [f"g{gene}" for gene in range(scenario.genes)]
    cells = pd.DataFrame(labels, columns=["sample", "cell_type", "condition"]).rename(index=str)
    matrix = scipy.sparse.vstack(blocks, format="csr")
    truth = {
        "gene": np.tile(names, scenario.types),
        "cell_type": np.repeat([f"t{at:02}" for at in range(scenario.types)], scenario.genes),
        "changed": (genes.mean_change + genes.dispersion_change != 0).ravel(),
    }
    return anndata.AnnData(matrix, cells, pd.DataFrame(index=names)), pd.DataFrame(truth)
