"""Times cohortde beside its peers and the time to read the file, and prints Markdown tables.

usage: benchmark.py [SUITE...] [--program PATH] [--work FOLDER]

It needs GNU time and scanpy, and the suites on `size-` inputs need ../shared for their simulator.
A peer or package that is not installed is skipped. The inputs take about 35 GB in the work folder,
and the atlas 14 GB of memory to simulate.
"""

import argparse
import statistics
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from common import head, row
from inputs import FORMS, Inputs
from timing import Timing, once, reading
from works import HERE, Options, Peer, Work, flags, in_package

GROUPS: Options = {"sample": "sample", "cell_type": "cell_type"}
TEST: Options = {**GROUPS, "test": "condition", "reference": "control"}
USUAL: Options = {**TEST, "adjust": ["age", "sex"]}
FORMULA = "~ age + sex + condition"
# Donors in each group, cells in each sample, and genes.
SIZES = {"small": (10, 400, 10_000), "large": (30, 2000, 12_000)}
# The scripts that time the packages.
PACKAGES = ["in_python.py", "in_r.R"]

Cell = str | float | Peer | None
Row = list[Cell]


def ratio(ours: float, theirs: Peer | None) -> float | None:
    return theirs.wall / ours if theirs else None


@dataclass(frozen=True)
class Bench:
    inputs: Inputs

    def time(self, work: Work) -> Timing:
        return work.in_shell(self.inputs.program, self.inputs.folder / "out")

    def run(self, paths: Sequence[Path], options: Options) -> Timing:
        return self.time(Work("run", paths, options))

    def on_sums(self, name: str, source: Path, formula: str = FORMULA) -> Peer | None:
        return Peer.of(name, self.inputs.summary(source), self.inputs.rows(source), formula)

    def beside_scanpy(self, cases: list[tuple[str, Path, str]]) -> Iterator[Row]:
        yield ["Input", "Form", "Read, s", "cohortde, s", "MB", "scanpy, s", "MB", "Times faster"]
        for name, source, form in cases:
            paths = self.inputs.saved_as(source, form)
            more = {"cells": self.inputs.cells_table(source)} if "10x" in form else {}
            floor, ours = reading(paths), self.run(paths, {**USUAL, **more})
            theirs = Peer.scanpy(paths)
            peer: Row = [theirs, theirs and theirs.megabytes, ratio(ours.wall, theirs)]
            yield [name, form, floor, ours.wall, ours.megabytes, *peer]

    def large(self) -> Iterator[Row]:
        cases = [("scdetect", "CSR"), ("shuffled", "CSR"), ("shuffled", "CSC"), ("atlas", "CSR")]
        scenario = self.inputs.scenario
        return self.beside_scanpy([(f"`size-{n}`", scenario(f"size-{n}"), f) for n, f in cases])

    def formats(self) -> Iterator[Row]:
        forms = ["CSR", *(form for form in FORMS if form != "60 types")]
        sources = {name: self.inputs.simulated(*size) for name, size in SIZES.items()}
        return self.beside_scanpy([(*source, form) for source in sources.items() for form in forms])

    def works(self, size: tuple[int, int, int]) -> list[tuple[str, Work, str]]:
        """Each command and method on one cohort, with the name of its fastest peer."""
        cells, out = self.inputs.simulated(*size), self.inputs.folder / "written.h5ad"

        def run(peer: str = "", **more: str) -> tuple[str, Work, str]:
            name = " ".join(["run", *flags(more)])
            return f"`{name}`", Work("run", [cells], {**USUAL, **more}), peer

        simulation = {**self.inputs.simulation(*size), "out": out}
        return [
            run("limma-voom"),
            run("crest-sc", method="deseq2"),
            run("scDETECT", method="scdetect"),
            run("DiSC", method="ideas"),
            run("DiSC", method="ideas", distance="jsd"),
            run("DiSC", method="ideas", distance_test="kernel"),
            run("DiSC", method="ideas", fit="zinb"),
            run("DiSC", method="ideas", fit="kde"),
            ("`summarize`", Work("summarize", [cells], {**GROUPS, "out": out}), "scanpy"),
            ("`run` on its file", Work("run", [self.inputs.summary(cells)], USUAL), "limma-voom"),
            ("`inspect`", Work("inspect", [cells], {}), ""),
            ("`simulate`", Work("simulate", [], simulation), ""),
        ]

    def commands(self) -> Iterator[Row]:
        yield ["Input", "Command", "Shell, s", "Python, s", "R, s", "Peer", "Its s", "Times faster"]
        for name, size in SIZES.items():
            cells, works = self.inputs.simulated(*size), self.works(size)
            packages = [in_package(file, cells, (of[1] for of in works)) for file in PACKAGES]
            peers = {
                "limma-voom": self.on_sums("limma_voom.R", cells),
                "crest-sc": self.on_sums("crest_sc.py", cells),
                "scDETECT": self.on_sums("scdetect.R", cells),
                "DiSC": Peer.of("disc.R", cells),
                "scanpy": Peer.scanpy([cells]),
            }
            for at, (title, work, peer) in enumerate(works):
                ours, theirs = self.time(work).wall, peers.get(peer)
                others = (lines[at][0] if lines else None for lines in packages)
                yield [name, title, ours, *others, peer, theirs, ratio(ours, theirs)]
            added = (lines[0][1] if lines else None for lines in packages)
            yield [name, "`run`, added MB", self.time(works[0][1]).megabytes, *added, "", "", ""]

    def denoisers(self) -> Iterator[Row]:
        yield ["Input", "Command", "Shell, s", "MB", "Python, s", "R, s"]
        for name, size in SIZES.items():
            cells, out = self.inputs.simulated(*size), self.inputs.folder / "written.h5ad"
            works = {}
            for fit in ("dca", "saver"):
                options = {**USUAL, "method": "ideas", "fit": fit}
                works[f"`run --method ideas --fit {fit}`"] = Work("run", [cells], options)
            if name == "small":
                works["`denoise --fit dca`"] = Work("denoise", [cells], {"fit": "dca", "out": out})
            packages = [in_package(file, cells, works.values()) for file in PACKAGES]
            for at, (title, work) in enumerate(works.items()):
                ours = self.time(work)
                others = (lines[at][0] if lines else None for lines in packages)
                yield [name, title, ours.wall, ours.megabytes, *others]

    def originals(self) -> Iterator[Row]:
        yield ["Work", "cohortde, s", "CPU s", "Peer", "Its s", "CPU s", "Times less CPU"]
        small, large = self.inputs.scenario("size-ideas"), self.inputs.scenario("size-scdetect")
        summary = self.inputs.summary(large)
        ideas = self.run([small], {**USUAL, "method": "ideas", "permutations": 9999})
        deseq2 = self.run([summary], {**USUAL, "method": "deseq2"})
        scdetect = self.run([large], {**USUAL, "method": "scdetect"})
        again = self.run([summary], USUAL)
        for work, ours, peer, theirs in [
            ("`ideas` on `size-ideas`", ideas, "DiSC", Peer.of("disc.R", small)),
            ("the same", ideas, "ideas", Peer.of("ideas.R", small)),
            (
                "`scdetect` on `size-scdetect`",
                scdetect,
                "scDETECT",
                self.on_sums("scdetect.R", large),
            ),
            ("`joint` on its summary", again, "limma-voom", self.on_sums("limma_voom.R", large)),
            ("`deseq2` on its summary", deseq2, "crest-sc", self.on_sums("crest_sc.py", large)),
            ("the same", deseq2, "DESeq2", self.on_sums("deseq2.R", large)),
        ]:
            cpu: Row = [theirs.cpu, theirs.cpu / ours.cpu] if theirs else [None, None]
            yield [work, ours.wall, ours.cpu, peer, theirs, *cpu]

    def scaling(self) -> Iterator[Row]:
        methods = ["deseq2", "scdetect", "ideas"]
        yield ["Study", "`joint`, s", "MB", *(f"`{m}`, s" for m in methods), "limma-voom, s"]
        simulated = self.inputs.simulated
        base, many = simulated(25, 200, 8000), simulated(250, 200, 8000)
        names = self.inputs.COVARIATES
        adjusted: Options = {**TEST, "samples": self.inputs.covariates(many), "adjust": names}
        pairs, paired = simulated(250, 200, 8000, "--paired"), {**TEST, "donor": "donor"}
        studies: list[tuple[str, Path, Options, str]] = [
            ("50 samples of 200 cells, 6 types", base, USUAL, FORMULA),
            ("10 times the cells", simulated(25, 2000, 8000), USUAL, FORMULA),
            ("10 times the cell types", self.inputs.saved_as(base, "60 types")[0], USUAL, FORMULA),
            ("10 times the samples", many, USUAL, FORMULA),
            ("those with 20 covariates", many, adjusted, f"~ {' + '.join(names)} + condition"),
            ("those as 250 pairs", pairs, paired, "~ donor + condition"),
        ]
        for name, path, options, formula in studies:
            joint = self.run([path], options)
            others = [self.run([path], {**options, "method": method}).wall for method in methods]
            limma = self.on_sums("limma_voom.R", path, formula)
            yield [name, joint.wall, joint.megabytes, *others, limma]

    def threads(self) -> Iterator[Row]:
        """The medians of alternating runs, so that a slow spell of the machine hits all alike.

        The machine's own gain is that of two one-thread runs at once, which share nothing.
        """
        yield ["Input", "1 thread, s", "2 threads, s", "Gain", "The machine's gain"]
        sources = {f"`{n}`": self.inputs.scenario(n) for n in ("size-scdetect", "size-atlas")}
        sources |= {name: self.inputs.simulated(*size) for name, size in SIZES.items()}

        def wall(path: Path, threads: int, out: str = "out") -> float:
            options = flags({**USUAL, "threads": threads, "out": self.inputs.folder / out})
            return once([self.inputs.program, "run", path, *options]).wall

        def turn(path: Path) -> list[float]:
            alone = [wall(path, 1), wall(path, 2)]
            with ThreadPoolExecutor(2) as pool:
                return [*alone, statistics.mean(pool.map(partial(wall, path, 1), ["out", "out2"]))]

        for name, path in sources.items():
            reading([path])
            turns = [turn(path) for _ in range(5 if "atlas" in name else 15)]
            one, two, together = map(statistics.median, zip(*turns, strict=True))
            yield [name, one, two, one / two, 2 * one / together]


def shown(value: Cell) -> str:
    if isinstance(value, Peer):
        return "≈" * value.is_extrapolated + shown(value.wall)
    if isinstance(value, str | None):
        return value or "–"
    return f"{value:,.0f}" if value >= 20 else f"{value:.2f}" if value >= 0.005 else "<0.01"


def main() -> None:
    suites = ["large", "formats", "commands", "denoisers", "originals", "scaling", "threads"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(suites)}")
    parser.add_argument("--program", type=Path, default=HERE.parent / "target/release/cohortde")
    parser.add_argument("--work", type=Path, default=HERE.parent / "target/bench")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(Inputs(arguments.program, arguments.work))
    for suite in arguments.suites or suites:
        print(f"\n{suite}\n")
        rows = getattr(bench, suite)()
        head(*next(rows))
        for cells in rows:
            row(map(shown, cells))


if __name__ == "__main__":
    main()
