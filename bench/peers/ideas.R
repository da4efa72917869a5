# The ideas package's seconds for NB fits, Wasserstein distances and 9,999 permutations, from counts
# that are already in memory.
# usage: Rscript ideas.R INPUT.h5ad
folder <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(folder, "cells.R"))
foreach::registerDoSEQ()

report_types(least = 6, function(counts, cells, samples) {
  distances <- ideas::ideas_dist(counts, cells, samples, "depth", "case", "binary", "Was", "nb")
  ideas::permanova(distances, samples, "case", c("age", "male"), "binary", n_perm = 9999)
})
