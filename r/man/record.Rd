\name{record}
\alias{record}
\title{How a result came about}
\description{The content of \file{run.json}, as a list.}
\usage{record(result)}
\arguments{
  \item{result}{The data frame that \code{\link{run}} returned.}
}
\value{
  A list with the \code{options}, the \code{notes}, what was \code{left_out}, the
  \code{samples}, and the \code{contrasts}. Each contrast has the numbers of genes called in its
  \code{cell_types} and, if the method has one, its tree as \code{newick}.
}
\examples{
path <- simulate_cohort(tempfile(), donors = 5, cells = 200, genes = 100, threads = 2)
result <- run(path, sample = "donor", cell_type = "cell_type", test = "condition",
              threads = 2, verbose = FALSE)
record(result)$notes
record(result)$contrasts[[1]]$newick
}
