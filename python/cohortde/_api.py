"""The functions of the package."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from . import _native
from ._errors import OptionsError
from ._inputs import Data, files, inputs
from ._options import Names, Pathish, Reference, Selection, among, encoded
from ._progress import bar
from ._result import Result

if TYPE_CHECKING:
    from distributed import Client

    from ._cluster import Cluster


def run(
    data: Data,
    *,
    sample: Names | None = None,
    donor: str | None = None,
    cell_type: str | None = None,
    layer: str | None = None,
    depth: str | None = None,
    keep: Selection | None = None,
    drop: Selection | None = None,
    samples: Pathish | None = None,
    cells: Pathish | None = None,
    gene_names: str | None = None,
    test: str | None = None,
    reference: Reference | None = None,
    adjust: Names | None = None,
    design: str | None = None,
    contrast: Names | None = None,
    categorical: Names | None = None,
    method: Literal["joint", "ideas", "scdetect", "deseq2"] | None = None,
    min_cells: int | None = None,
    fdr: float | None = None,
    seed: int | None = None,
    threads: int | None = None,
    plot_genes: Names | None = None,
    fit: Literal["nb", "zinb", "kde", "dca", "saver"] | None = None,
    denoised: Names | None = None,
    distance: Literal["wasserstein", "jsd"] | None = None,
    distance_test: Literal["permanova", "kernel"] | None = None,
    permutations: int | None = None,
    resample: bool | None = None,
    min_detected: float | None = None,
    cell_adjust: Names | None = None,
    save_distances: bool | None = None,
    tree: Pathish | None = None,
    tree_cutoff: float | None = None,
    client: "Client | None" = None,
    shares: int | None = None,
    progress: bool | None = None,
) -> Result:
    """Tests each gene in each cell type.

    The options are those of `cohortde run`. One that is None takes the command's default, and
    `Result.record["options"]` has the values that were used.

    Args:
        data: An AnnData (in memory, a view, backed or Dask-backed), a path, or a list of them.
        sample: The column, or columns, that name the unit of replication.
        donor: The column of donors, where a donor gives several samples.
        cell_type: The column of cell types. Without it, all cells are one type.
        layer: The matrix of counts: "X", a layer, or "raw". By default, the one that holds counts.
        depth: The column of each cell's depth, in place of its total count.
        keep: Use only these cells, as in `{"tissue": ["blood", "spleen"]}`.
        drop: Leave out these cells.
        samples: A file of further columns, keyed by sample.
        cells: A file of further columns, keyed by cell name.
        gene_names: The column of `var` to add to the table as `symbol`.
        test: The variable of interest, categorical or numeric.
        reference: Its baseline, or any factors' as in `{"sex": "F"}`.
        adjust: Sample-level covariates.
        design: A formula in place of `test` and `adjust`, such as "~ group * time + (1|donor)".
        contrast: The comparisons to make, such as "group: B vs A".
        categorical: Numeric columns to read as labels.
        method: The statistical method.
        min_cells: The fewest cells with which a sample counts in a cell type.
        fdr: The false discovery rate.
        seed: The seed of every random choice.
        threads: The number of threads; all cores by default.
        plot_genes: Genes that the report plots per sample, beside the top ones.
        fit: For ideas, how a sample's distribution is estimated.
        denoised: With "dca" or "saver", the layers to read in place of training: the mean,
            dispersion and dropout, or SAVER's estimate.
        distance: For ideas, the distance between two distributions.
        distance_test: For ideas, the test of the distances.
        permutations: For ideas, the most permutations that a gene gets.
        resample: For ideas, draw the tested variable given the covariates.
        min_detected: For ideas, test the genes that are non-zero in more than this share of cells.
        cell_adjust: For ideas, cell-level covariates.
        save_distances: For ideas, keep the distances, so that `Result.write` writes them too.
        tree: For joint and scdetect, "full", "single", or a Newick file.
        tree_cutoff: For joint and scdetect, learn the tree from genes whose statistic passes this.
        client: A Dask client, whose workers make the pass over the cells.
        shares: The number of tasks for them; one per worker thread by default.
        progress: Whether to show a bar; by default, in a terminal or a notebook.

    Raises:
        OptionsError, DataError, DesignError, FileError: With the cause and the remedy.
    """
    options = among(locals())
    given, cluster = inputs(data, layer), _cluster(client, shares)
    with bar(progress) as show:
        if cluster is None:
            return Result(_native.run(given, encoded(options), show))
        return Result(cluster.run(given, options, show))


def summarize(
    data: Data,
    out: Pathish,
    *,
    sample: Names | None = None,
    donor: str | None = None,
    cell_type: str | None = None,
    layer: str | None = None,
    depth: str | None = None,
    keep: Selection | None = None,
    drop: Selection | None = None,
    samples: Pathish | None = None,
    cells: Pathish | None = None,
    gene_names: str | None = None,
    test: str | None = None,
    threads: int | None = None,
    client: "Client | None" = None,
    shares: int | None = None,
    progress: bool | None = None,
) -> Path:
    """Makes the pass over the cells once, writes a summary file, and returns its path.

    `run` takes the file in place of the cells, with any design, and reports what was left out
    here. The arguments are those of `run`, but for these:

    Args:
        out: The .h5ad file to write.
        test: With `donor` and no `sample`, the condition that tells a donor's samples apart.
    """
    options = among(locals())
    given, cluster = inputs(data, layer), _cluster(client, shares)
    target = _target(out, [*files(given), samples, cells])
    with bar(progress) as show:
        if cluster is None:
            _native.summarize(given, encoded(options), (target, 0, 1), show)
        else:
            cluster.summarize(given, options, target, show)
    return target


@dataclass(frozen=True)
class Denoised:
    """What `denoise` wrote.

    Attributes:
        path: The .h5ad file.
        layers: The layers that hold the parameters, as `run` takes them in `denoised`.
        notes: How the denoiser was trained, and what was left out.
    """

    path: Path
    layers: list[str]
    notes: list[str]


def denoise(
    data: Data,
    out: Pathish,
    *,
    fit: Literal["dca", "saver"],
    sample: Names | None = None,
    donor: str | None = None,
    cell_type: str | None = None,
    layer: str | None = None,
    depth: str | None = None,
    keep: Selection | None = None,
    drop: Selection | None = None,
    samples: Pathish | None = None,
    cells: Pathish | None = None,
    gene_names: str | None = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Denoised:
    """Trains a denoiser once, and writes the cells with a dense layer per parameter.

    `run` takes the file and its layers in place of training. The arguments are those of `run`, but
    for these:

    Args:
        out: The .h5ad file to write.
        fit: The denoiser.
    """
    options = among(locals())
    given = inputs(data, layer)
    target = _target(out, [*files(given), samples, cells])
    with bar(progress) as show:
        return Denoised(target, *_native.denoise(given, encoded(options), target, show))


def inspect(data: Data) -> None:
    """Prints each input's matrices, saying which hold counts, and its columns with their levels."""
    print("\n\n".join("\n".join(_native.inspect(given)) for given in inputs(data, None)))


def simulate(
    out: Pathish,
    *,
    design: Literal["cohort", "ideas", "scdetect"] | None = None,
    donors: int | None = None,
    cells: int | None = None,
    genes: int | None = None,
    changed: float | None = None,
    paired: bool | None = None,
    levels: Pathish | None = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Path:
    """Writes a cohort with known truth, and returns the path of its .h5ad file.

    An option that is None takes the design's own value.

    Args:
        out: The name of the files OUT.h5ad and OUT.truth.tsv.
        design: A cohort with differences between donors, or either paper's design.
        donors: The donors in each group.
        cells: The mean number of cells in a sample.
        genes: The number of genes.
        changed: The share of each cell type's genes that change.
        paired: Each donor gives a control sample and a case sample.
        levels: A table whose column `mean` holds genes' mean counts per cell.
        seed: The seed of every draw.
        threads: The number of threads; all cores by default.
        progress: Whether to show a bar; by default, in a terminal or a notebook.
    """
    options = among(locals())
    with bar(progress) as show:
        return _native.simulate(Path(out).expanduser(), encoded(options), show)


def _target(out: Pathish, sources: Iterable[Pathish | None]) -> Path:
    """Refuses to write over an input. Rust cannot tell which file backs an AnnData."""
    target = Path(out).expanduser()
    for source in map(Path, filter(None, sources)):
        if target.exists() and source.exists() and target.samefile(source):
            raise OptionsError(f"--out {target} is an input; write to another file")
    return target


def _cluster(client: "Client | None", shares: int | None) -> "Cluster | None":
    if client is None:
        if shares is not None:
            raise OptionsError("shares applies only with client")
        return None
    from ._cluster import Cluster

    return Cluster(client, shares)
