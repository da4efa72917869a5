\name{simulate_cohort}
\alias{simulate_cohort}
\title{Simulate a cohort with known truth}
\description{
  It is the command \command{cohortde simulate}. An option that is \code{NULL} takes the design's
  own value.
}
\usage{
simulate_cohort(out, design = NULL, donors = NULL, cells = NULL, genes = NULL,
    changed = NULL, paired = NULL, levels = NULL, seed = NULL, threads = NULL,
    verbose = TRUE)
}
\arguments{
  \item{out}{The name of the files \file{OUT.h5ad} and \file{OUT.truth.tsv}.}
  \item{design}{\code{"cohort"}, with differences between donors, or the design of either paper:
    \code{"ideas"} or \code{"scdetect"}.}
  \item{donors}{The donors in each group.}
  \item{cells}{The mean number of cells in a sample.}
  \item{genes}{The number of genes.}
  \item{changed}{The share of each cell type's genes that change.}
  \item{paired}{Whether each donor gives a control sample and a case sample.}
  \item{levels}{A table whose column \code{mean} holds genes' mean counts per cell.}
  \item{seed}{The seed of every draw.}
  \item{threads}{The number of threads; all cores by default.}
  \item{verbose}{Whether to show progress.}
}
\value{The path of the \file{.h5ad} file.}
\examples{
path <- simulate_cohort(tempfile(), donors = 5, cells = 200, genes = 100, threads = 2)
truth <- read.delim(sub("h5ad$", "truth.tsv", path))
table(truth$kind)
}
