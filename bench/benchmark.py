"""Times cohortde beside its peers and the time to read the file, and prints Markdown tables.

usage: benchmark.py [SUITE...] [--program PATH] [--work FOLDER]

It needs GNU time, scanpy, and ../shared for the inputs' simulator. A peer that is not installed is
skipped. The inputs take about 35 GB in the work folder, and the atlas 14 GB of memory to simulate.
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from inputs import Inputs
from timing import Command, Timing, best, printed, reading

HERE = Path(__file__).resolve().parent
GROUPS = ["--sample", "sample", "--cell-type", "cell_type"]
TEST = ["--test", "condition", "--reference", "control"]
ADJUST = ["--adjust", "age,sex"]
USUAL = [*GROUPS, *TEST, *ADJUST]

Row = list[str | float | None]


def script(name: str, *arguments: str | Path) -> list[float] | None:
    return printed(["Rscript" if name.endswith(".R") else sys.executable, HERE / name, *arguments])


def scanpy(paths: list[Path]) -> list[float] | None:
    """The faster of two runs, or one if it is slow."""
    first = script("peers/scanpy_sum.py", *paths)
    if first is None or first[0] > 6:
        return first
    return min(first, script("peers/scanpy_sum.py", *paths) or first)


@dataclass(frozen=True)
class Bench:
    inputs: Inputs

    def run(self, paths: list[Path], options: Command) -> Timing:
        reading(paths)
        out = self.inputs.folder / "out"
        return best([self.inputs.program, "run", *paths, *options, "--out", out])

    def peers(self) -> Iterator[Row]:
        yield ["Work", "cohortde, CPU s", "Peer", "Peer, CPU s", "Times faster"]
        small, large = self.inputs.scenario("size-ideas"), self.inputs.scenario("size-scdetect")
        counts, samples = self.inputs.summed(large)
        ideas = self.run([small], [*USUAL, "--method", "ideas", "--permutations", "9999"])
        deseq2 = self.run([counts], ["--samples", samples, *TEST, *ADJUST, "--method", "deseq2"])
        scdetect = self.run([large], [*USUAL, "--method", "scdetect"])
        again = self.run([self.inputs.summary(large)], USUAL)
        for work, ours, peer, file, path in [
            ("`ideas`, 9,999 permutations, `size-ideas`", ideas, "DiSC", "disc.R", small),
            ("the same", ideas, "ideas", "ideas.R", small),
            ("`deseq2`, one type of `size-scdetect`", deseq2, "crest-sc", "crest_sc.py", large),
            ("the same", deseq2, "DESeq2", "deseq2.R", large),
            ("`scdetect`, `size-scdetect`", scdetect, "scDETECT", "scdetect.R", large),
            ("`joint`, its summary file", again, "limma-voom", "limma_voom.R", large),
        ]:
            theirs = script(f"peers/{file}", path)
            yield [work, ours.cpu, peer, *([theirs[0], theirs[0] / ours.cpu] if theirs else [])]

    def beside_scanpy(self, cases: dict[str, list[str]]) -> Iterator[Row]:
        yield ["Input", "Form", "Read, s", "cohortde, s", "MB", "scanpy, s", "MB", "Ratio"]
        for name, forms in cases.items():
            source = self.inputs.scenario(name)
            for form in forms:
                paths = self.inputs.saved_as(source, form)
                more: Command = (
                    ["--cells", self.inputs.cells_table(source)] if "10x" in form else []
                )
                floor, ours = reading(paths), self.run(paths, [*USUAL, *more])
                theirs = scanpy(paths)
                peer = [theirs[0], theirs[2], ours.wall / theirs[0]] if theirs else []
                yield [f"`{name}`", form, floor, ours.wall, ours.megabytes, *peer]

    def formats(self) -> Iterator[Row]:
        usual = ["CSR", "gzip", "CSC", "Zarr", "many files"]
        rare = ["lzf", "dense", "10x .h5", "10x folder"]
        return self.beside_scanpy({"size-ideas": [*usual, *rare], "size-scdetect": usual})

    def large(self) -> Iterator[Row]:
        return self.beside_scanpy({"size-shuffled": ["CSR", "CSC"], "size-atlas": ["CSR"]})

    def commands(self) -> Iterator[Row]:
        yield ["Command", "`size-ideas`, s", "`size-scdetect`, s"]
        paths = [self.inputs.scenario(name) for name in ("size-ideas", "size-scdetect")]
        program, folder = self.inputs.program, self.inputs.folder
        for method in [
            *("joint", "deseq2", "scdetect", "ideas", "ideas --distance jsd"),
            *("ideas --distance-test kernel", "ideas --fit zinb", "ideas --fit kde"),
        ]:
            options = [*USUAL, "--method", *method.split()]
            yield [f"`run --method {method}`", *(self.run([p], options).wall for p in paths)]
        summarize: Command = [*GROUPS, "--out", folder / "summary.h5ad"]
        yield ["`summarize`", *(best([program, "summarize", p, *summarize]).wall for p in paths)]
        again = [self.run([self.inputs.summary(path)], USUAL).wall for path in paths]
        yield ["`run` on that summary", *again]
        yield ["`inspect`", *(best([program, "inspect", path]).wall for path in paths)]
        for name, file in [("Python", "in_python.py"), ("R", "in_r.R")]:
            runs = [script(file, path, *USUAL) for path in paths]
            yield [f"`run` in {name}, cells in memory", *(run[0] if run else None for run in runs)]

    def scaling(self) -> Iterator[Row]:
        yield ["Study", "`joint`, s", "MB", "`deseq2`, s", "`scdetect`, s", "`ideas`, s"]
        simulated = self.inputs.simulated
        base, many = simulated(25, 200), simulated(250, 200)
        names = ",".join(f"x{number}" for number in range(20))
        adjusted: Command = [
            *GROUPS,
            *TEST,
            "--samples",
            self.inputs.covariates(many, 20),
            "--adjust",
            names,
        ]
        paired = [*GROUPS, *TEST, "--donor", "donor"]
        studies: list[tuple[str, list[Path], Command]] = [
            ("50 samples of 200 cells, 6 types", [base], USUAL),
            ("on 1 thread", [base], [*USUAL, "--threads", "1"]),
            ("10 times the cells", [simulated(25, 2000)], USUAL),
            ("10 times the cell types", self.inputs.saved_as(base, "60 types"), USUAL),
            ("10 times the samples", [many], USUAL),
            ("those with 20 covariates", [many], adjusted),
            ("those as 250 pairs", [simulated(250, 200, "--paired")], paired),
        ]
        for name, paths, options in studies:
            joint = self.run(paths, options)
            others = [
                self.run(paths, [*options, "--method", m]) for m in ("deseq2", "scdetect", "ideas")
            ]
            yield [name, joint.wall, joint.megabytes, *(other.wall for other in others)]

    def threads(self) -> Iterator[Row]:
        yield ["Input", "1 thread, s", "2 threads, s", "Gain"]
        for name in ("size-scdetect", "size-atlas"):
            paths = [self.inputs.scenario(name)]
            one, two = (self.run(paths, [*USUAL, "--threads", count]).wall for count in "12")
            yield [f"`{name}`", one, two, one / two]


def shown(value: str | float | None) -> str:
    if isinstance(value, str | None):
        return value or "–"
    return f"{value:,.0f}" if value >= 20 else f"{value:.2f}"


def main() -> None:
    suites = ["formats", "large", "peers", "commands", "scaling", "threads"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(suites)}")
    parser.add_argument("--program", type=Path, default=HERE.parent / "target/release/cohortde")
    parser.add_argument("--work", type=Path, default=HERE.parent / "target/bench")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(Inputs(arguments.program, arguments.work))
    for suite in arguments.suites or suites:
        print(f"\n{suite}\n")
        for number, row in enumerate(getattr(bench, suite)()):
            print("| " + " | ".join(map(shown, row)) + " |", flush=True)
            if number == 0:
                print("|---" * len(row) + "|")


if __name__ == "__main__":
    main()
