\name{denoise_cells}
\alias{denoise_cells}
\title{Train a denoiser once}
\description{
  Writes the cells with a dense layer per parameter, which \code{\link{run}} takes in place of
  training. It is the command \command{cohortde denoise}.
}
\usage{
denoise_cells(data, metadata = NULL, out, fit, sample = NULL, donor = NULL,
    cell_type = NULL, layer = NULL, depth = NULL, keep = NULL, drop = NULL, samples = NULL,
    cells = NULL, gene_names = NULL, seed = NULL, threads = NULL, assay = NULL,
    verbose = TRUE)
}
\arguments{
  \item{data, metadata, assay, layer, depth, samples, cells, gene_names}{What to read, as for
    \code{\link{run}}.}
  \item{out}{The \file{.h5ad} file to write.}
  \item{fit}{The denoiser: \code{"dca"} or \code{"saver"}.}
  \item{sample, donor, cell_type, keep, drop}{How to choose the cells, as for \code{\link{run}}.
    Cells that lack a named label are left out.}
  \item{seed}{The seed of the training.}
  \item{threads}{The number of threads; all cores by default.}
  \item{verbose}{Whether to show progress, and what was left out.}
}
\value{The names of the layers, invisibly, as \code{\link{run}} takes them in \code{denoised}.}
\examples{
path <- simulate_cohort(tempfile(), donors = 4, cells = 100, genes = 50, threads = 2)
out <- tempfile(fileext = ".h5ad")
layers <- denoise_cells(path, out = out, fit = "saver", threads = 2)
result <- run(out, sample = "donor", test = "condition", method = "ideas", fit = "saver",
              denoised = layers, threads = 2)
}
