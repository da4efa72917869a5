\name{summarize_cells}
\alias{summarize_cells}
\title{Make the pass over the cells once}
\description{
  Writes a summary file, which \code{\link{run}} takes in place of the cells with any design. It
  is the command \command{cohortde summarize}.
}
\usage{
summarize_cells(data, metadata = NULL, out, sample = NULL, donor = NULL,
    cell_type = NULL, layer = NULL, depth = NULL, keep = NULL, drop = NULL, samples = NULL,
    cells = NULL, gene_names = NULL, test = NULL, threads = NULL, assay = NULL,
    verbose = TRUE)
}
\arguments{
  \item{data, metadata, assay, layer, depth, samples, cells, gene_names}{What to read, as for
    \code{\link{run}}.}
  \item{out}{The \file{.h5ad} file to write.}
  \item{sample, donor, cell_type, keep, drop}{How to group and choose the cells, as for
    \code{\link{run}}.}
  \item{test}{With \code{donor} and no \code{sample}, the condition that tells a donor's samples
    apart.}
  \item{threads}{The number of threads; all cores by default.}
  \item{verbose}{Whether to show progress, and what was left out.}
}
\value{\code{out}, invisibly.}
\examples{
path <- simulate_cohort(tempfile(), donors = 5, cells = 200, genes = 100, threads = 2)
summary <- summarize_cells(path, out = tempfile(fileext = ".h5ad"),
                           sample = "donor", cell_type = "cell_type", threads = 2)
result <- run(summary, design = ~ age + condition, threads = 2)
}
