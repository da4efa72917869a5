"""Measures recall and false discoveries on known truth, and prints a table of docs/accuracy.md.

methods  compares the four methods, edgeR and mashr on simulated cohorts
stress   runs the joint model on cohorts that break its assumptions
real     gives real donors random labels and known changes
"""

from __future__ import annotations

import argparse
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import scipy.sparse
from cohorts import SCENARIOS, simulate
from common import call, head, row

COLUMNS = ["--sample", "sample", "--cell-type", "cell_type"]
DESIGN = [*COLUMNS, "--test", "condition", "--reference", "control"]
KEY = ["gene", "cell_type"]
METHODS = ["joint", "ideas", "deseq2", "scdetect"]
PEERS = ["edgeR", "mashr"]
SCRIPTS = Path(__file__).parent / "peers"


@dataclass(frozen=True)
class Bench:
    program: str
    rscript: str
    work: Path
    seeds: range

    def cohort(self, name: str, seed: int, changes: bool = True) -> tuple[Path, pd.DataFrame]:
        """A simulated cohort's summary and truth, which are kept in the work folder."""
        stem = self.work / f"{name}-{'changed' if changes else 'null'}-{seed}"
        summary, truth = stem.with_suffix(".h5ad"), stem.with_suffix(".tsv")
        if not truth.exists():
            scenario = SCENARIOS[name] if changes else replace(SCENARIOS[name], changed=0.0)
            cells, known = simulate(scenario, seed)
            with tempfile.TemporaryDirectory(dir=self.work) as folder:
                cells.write_h5ad(path := Path(folder) / "cells.h5ad")
                call(self.program, "summarize", path, *COLUMNS, "--out", summary)
            known.to_csv(truth, sep="\t", index=False)
        return summary, pd.read_csv(truth, sep="\t")

    def test(self, path: Path, truth: pd.DataFrame, method: str) -> pd.DataFrame:
        """The truth beside one method's results at a nominal rate of 0.05."""
        with tempfile.TemporaryDirectory(dir=self.work) as folder:
            results, sums = Path(folder) / "results.tsv", Path(folder) / "sums.tsv"
            if method in PEERS:
                data = anndata.read_h5ad(path)
                table = data.obs[["cell_type", "sample", "condition"]].join(data.to_df())
                table.to_csv(sums, sep="\t", index=False)
                call("Rscript", SCRIPTS / "edger.R", sums, results)
                if method == "mashr":
                    call(self.rscript, SCRIPTS / "mashr.R", results)
            else:
                call(self.program, "run", path, *DESIGN, "--method", method, "--out", folder)
            found = pd.read_csv(results, sep="\t", keep_default_na=False, na_values=["NA"])
        rows = truth.merge(found, on=KEY, how="left")
        return rows.assign(significant=rows.significant.eq(True))


def recall(runs: list[pd.DataFrame]) -> str:
    return f"{np.mean([rows.significant[rows.changed].mean() for rows in runs]):.2f}"


def false_share(runs: list[pd.DataFrame]) -> str:
    false = [(rows.significant & ~rows.changed).sum() for rows in runs]
    share = np.mean(np.divide(false, [max(rows.significant.sum(), 1) for rows in runs]))
    return f"**{share:.3f}**" if share > 0.06 else f"{share:.3f}"


def calls(runs: list[pd.DataFrame]) -> str:
    return ", ".join(str(rows.significant.sum()) for rows in runs)


def likely(runs: list[pd.DataFrame]) -> str:
    """The share of true changes among the rows with a posterior near 0.8."""
    return f"{pd.concat(r.changed[r.posterior.between(0.7, 0.9)] for r in runs).mean():.2f}"


def methods(bench: Bench) -> None:
    head("Method", "Recall", "FDP", "Recall, means alone", "FDP", "Calls where nothing changes")
    for method in METHODS + PEERS:
        both, means, null = (
            [bench.test(*bench.cohort(name, seed, changes), method) for seed in bench.seeds]
            for name, changes in [("cohort", True), ("means", True), ("cohort", False)]
        )
        figures = [figure(runs) for runs in (both, means) for figure in (recall, false_share)]
        row([method, *figures, calls(null)])


def stress(bench: Bench) -> None:
    head("Cohort", "Recall", "FDP", "True near 0.8", "Calls where nothing changes")
    for name, scenario in SCENARIOS.items():
        if name not in ("cohort", "means"):
            runs, null = (
                [bench.test(*bench.cohort(name, seed, changes), "joint") for seed in bench.seeds]
                for changes in (True, False)
            )
            row([scenario.about, recall(runs), false_share(runs), likely(runs), calls(null)])


def thin(
    cells: anndata.AnnData, donors: int, changed: float, seed: int
) -> tuple[anndata.AnnData, pd.DataFrame]:
    """Splits some donors at random, and in one group or the other keeps about half of the counts
    of some genes, each in four of five cell types. That assumes no model of the counts."""
    random = np.random.default_rng(seed)
    chosen = random.permutation(cells.obs["sample"].unique())[:donors]
    cells = cells[cells.obs["sample"].isin(chosen).to_numpy()]
    is_case = cells.obs["sample"].isin(chosen[::2]).to_numpy()
    cell_type, names = pd.factorize(cells.obs["cell_type"])
    genes = cells.n_vars
    on = (random.random(genes) < changed) & (random.random((len(names), genes)) < 0.8)
    kept = np.where(on, random.uniform(0.3, 0.7, genes), 1.0)
    in_cases = random.random(genes) < 0.5

    counts = scipy.sparse.coo_matrix(cells.X)
    is_thinned = is_case[counts.row] == in_cases[counts.col]
    chance = np.where(is_thinned, kept[cell_type[counts.row], counts.col], 1.0)
    counts.data = random.binomial(counts.data.astype(np.int64), chance)
    obs = cells.obs.assign(condition=np.where(is_case, "case", "control"))
    truth = {"gene": np.tile(cells.var_names, len(names)), "cell_type": np.repeat(names, genes)}
    thinned = anndata.AnnData(counts.tocsr(), obs, cells.var[[]])
    return thinned, pd.DataFrame({**truth, "changed": on.ravel()})


def real(bench: Bench, path: Path, donor: str, cell_type: str) -> None:
    cells = anndata.read_h5ad(path)
    columns = cells.obs[[donor, cell_type]].set_axis(["sample", "cell_type"], axis=1)
    cells.obs = columns.astype(str)
    cells = cells[columns.notna().all(axis=1).to_numpy()].copy()

    def tests(donors: int, changed: float, runs: int, *names: str) -> list[list[pd.DataFrame]]:
        found = []
        for seed in range(bench.seeds.start, bench.seeds.start + runs):
            thinned, truth = thin(cells, donors, changed, seed)
            thinned.write_h5ad(file := bench.work / f"thinned-{path.name}")
            found.append([bench.test(file, truth, name) for name in names])
        return [list(of_method) for of_method in zip(*found, strict=True)]

    head("Data", "Donors", "Null runs with over 5 calls", "Recall", "FDP", "deseq2's recall", "FDP")
    for donors in (cells.obs["sample"].nunique(), 8):
        (null,) = tests(donors, 0.0, 20, "joint")
        loud = sum(rows.significant.sum() > 5 for rows in null)
        both = tests(donors, 0.2, 8, "joint", "deseq2")
        figures = [figure(runs) for runs in both for figure in (recall, false_share)]
        row([path.stem, str(donors), f"{loud} of {len(null)}", *figures])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("table", choices=["methods", "stress", "real"])
    parser.add_argument("--data", nargs=3, metavar=("H5AD", "DONOR", "CELL_TYPE"), help="for real")
    parser.add_argument("--program", default="target/release/cohortde")
    parser.add_argument("--rscript", default="Rscript", help="of an R that has mashr")
    parser.add_argument("--work", type=Path, default=Path("target/accuracy"))
    parser.add_argument("--seed", type=int, default=11, help="the first seed")
    options = parser.parse_args()
    if (options.table == "real") != (options.data is not None):
        parser.error("--data goes with real, and only with it")
    options.work.mkdir(parents=True, exist_ok=True)
    seeds = range(options.seed, options.seed + 3)
    bench = Bench(options.program, options.rscript, options.work, seeds)
    if options.table == "real":
        real(bench, Path(options.data[0]), *options.data[1:])
    else:
        {"methods": methods, "stress": stress}[options.table](bench)


if __name__ == "__main__":
    main()
