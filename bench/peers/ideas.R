# The ideas package's CPU seconds for NB fits, Wasserstein distances and 9,999 permutations, from
# counts that are already in memory. Two subsets of the genes are timed, and the line through them
# is followed to all genes that pass the filter, so that the fixed cost counts once.
# usage: Rscript ideas.R INPUT.h5ad
folder <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(folder, "cells.R"))
foreach::registerDoSEQ()

input <- read_cells()
genes <- which(rowMeans(input$counts > 0) > 0.2)
time <- function(size) {
  counts <- input$counts[genes[round(seq(1, length(genes), length.out = size))], ]
  seconds({
    distances <- ideas::ideas_dist(counts, input$cells, input$samples, "depth", "case", "binary", "Was", "nb")
    ideas::permanova(distances, input$samples, "case", c("age", "male"), "binary", n_perm = 9999)
  })
}
sizes <- c(4, 24)
times <- vapply(sizes, time, 0)
cat(times[1] + diff(times) / diff(sizes) * (length(genes) - sizes[1]), "\n", sep = "")
