# DiSC's seconds with its default of 999 permutations, from counts that are already in memory.
# usage: Rscript disc.R INPUT.h5ad
folder <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(folder, "cells.R"))

report_types(least = 128, function(counts, cells, samples) {
  SingleCellStat::DiSC(counts, cells[c("cell_id", "individual")], samples, outcome = "case",
                       covariates = c("age", "male"), verbose = FALSE)
})
