\name{inspect}
\alias{inspect}
\title{Describe an input}
\description{
  Prints an input's matrices, saying which hold counts, and its columns with their levels.
}
\usage{inspect(data, metadata = NULL, assay = NULL)}
\arguments{
  \item{data, metadata, assay}{As for \code{\link{run}}.}
}
\value{The lines, invisibly.}
\examples{
path <- simulate_cohort(tempfile(), donors = 5, cells = 200, genes = 100, threads = 2)
inspect(path)
}
