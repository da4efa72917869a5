\name{run}
\alias{run}
\alias{cohortde}
\title{Test each gene in each cell type}
\description{
  Finds the genes that differ between groups of donors. The options are those of the command
  \command{cohortde run}. One that is \code{NULL} takes the command's default, and
  \code{record(result)$options} has the values that were used.
}
\usage{
run(data, metadata = NULL, sample = NULL, donor = NULL, cell_type = NULL, layer = NULL,
    depth = NULL, keep = NULL, drop = NULL, samples = NULL, cells = NULL, gene_names = NULL,
    test = NULL, reference = NULL, adjust = NULL, design = NULL, contrast = NULL,
    categorical = NULL, method = NULL, min_cells = NULL, fdr = NULL, seed = NULL,
    threads = NULL, plot_genes = NULL, fit = NULL, denoised = NULL,
    distance = NULL, distance_test = NULL,
    permutations = NULL, resample = NULL, min_detected = NULL, cell_adjust = NULL,
    save_distances = NULL, tree = NULL, tree_cutoff = NULL, assay = NULL, out = NULL,
    verbose = TRUE)
}
\arguments{
  \item{data}{A \code{SingleCellExperiment}, a Seurat object, a matrix of genes by cells,
    or a path. Several objects may be given as a list, and several paths as a vector.}
  \item{metadata}{With a matrix, a data frame with a row per cell. It is matched by name if
    both have names, and else by position.}
  \item{sample}{The column, or columns, that name the unit of replication.}
  \item{donor}{The column of donors, where a donor gives several samples.}
  \item{cell_type}{The column of cell types. Without it, all cells are one type. A Seurat
    object's active identities are the column \code{ident}.}
  \item{layer}{The matrix of counts: an assay of a \code{SingleCellExperiment}, or a
    layer of a Seurat assay or of a file. By default \code{counts}, or else the
    one that holds counts.}
  \item{depth}{The column of each cell's depth, in place of its total count.}
  \item{keep}{Use only these cells, as in \code{list(tissue = c("blood", "spleen"))}.}
  \item{drop}{Leave out these cells.}
  \item{samples}{A file of further columns, keyed by sample.}
  \item{cells}{A file of further columns, keyed by cell name.}
  \item{gene_names}{The column of the gene table to add to the result as \code{symbol}.}
  \item{test}{The variable of interest, categorical or numeric.}
  \item{reference}{Its baseline, or any factors' as in \code{c(sex = "F")}. By default it
    is the first level alphabetically, whatever the order of a factor's levels.}
  \item{adjust}{Sample-level covariates.}
  \item{design}{A formula in place of \code{test} and \code{adjust}, such as
    \code{~ age + group * time + (1 | donor)}.}
  \item{contrast}{The comparisons to make, such as \code{"group: B vs A"}.}
  \item{categorical}{Numeric columns to read as labels. A factor always is.}
  \item{method}{\code{"joint"}, \code{"ideas"}, \code{"scdetect"} or \code{"deseq2"}.}
  \item{min_cells}{The fewest cells with which a sample counts in a cell type.}
  \item{fdr}{The false discovery rate.}
  \item{seed}{The seed of every random choice. R's own generator is not used.}
  \item{threads}{The number of threads; all cores by default.}
  \item{plot_genes}{Genes that the report plots per sample, beside the top ones.}
  \item{fit}{For ideas, how a sample's distribution is estimated: \code{"nb"},
    \code{"zinb"}, \code{"kde"}, \code{"dca"} or \code{"saver"}.}
  \item{denoised}{With \code{"dca"} or \code{"saver"}, the layers of a file, or the assays of a
    \code{SingleCellExperiment}, to read in place of training: the mean, dispersion and dropout, or SAVER's estimate.}
  \item{distance}{For ideas, \code{"wasserstein"} or \code{"jsd"}.}
  \item{distance_test}{For ideas, \code{"permanova"} or \code{"kernel"}.}
  \item{permutations}{For ideas, the most permutations that a gene gets.}
  \item{resample}{For ideas, draw the tested variable given the covariates.}
  \item{min_detected}{For ideas, test the genes that are non-zero in more than this share of
    cells.}
  \item{cell_adjust}{For ideas, cell-level covariates.}
  \item{save_distances}{For ideas, also write the distances under \code{out}.}
  \item{tree}{For joint and scdetect, \code{"full"}, \code{"single"} or a Newick file.}
  \item{tree_cutoff}{For joint and scdetect, learn the tree from genes whose statistic passes
    this.}
  \item{assay}{The assay of a Seurat object: \code{RNA} by default, or else the active one.}
  \item{out}{A folder for \file{results.tsv}, \file{report.html} and \file{run.json}.}
  \item{verbose}{Whether to show progress, and then an overview as a message.}
}
\value{
  A data frame with a row per gene, cell type and contrast, and the columns of
  \file{results.tsv}. Filter on \code{significant}; \code{status} says why a row has no test.
  \code{\link{record}} gives the tree of cell types and what was left out.
}
\section{Errors}{
  An error has the class \code{cohortde_error}, and one of \code{cohortde_options_error},
  \code{cohortde_data_error}, \code{cohortde_design_error} and \code{cohortde_file_error}. The
  messages are the command's, in which \code{--cell-type} is \code{cell_type}.
}
\examples{
cells <- expand.grid(cell = 1:30, type = c("B", "T"), donor = LETTERS[1:8])
cells$group <- ifelse(cells$donor \%in\% LETTERS[1:4], "control", "case")
set.seed(1)
means <- exp(rnorm(100)) * (1 + outer(1:100 <= 5, cells$group == "case"))
counts <- Matrix::Matrix(rnbinom(length(means), mu = means, size = 3), 100, sparse = TRUE)
rownames(counts) <- paste0("gene", 1:100)

result <- run(counts, cells, sample = "donor", cell_type = "type",
              design = ~ group, reference = "control", threads = 2)
subset(result, significant, c(gene, cell_type, log2FoldChange, qvalue))
}
