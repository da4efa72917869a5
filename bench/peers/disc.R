# DiSC's CPU seconds with its default of 999 permutations, from counts that are already in memory.
# usage: Rscript disc.R INPUT.h5ad
folder <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(folder, "cells.R"))

input <- read_cells()
report(SingleCellStat::DiSC(input$counts, input$cells[c("cell_id", "individual")], input$samples,
                            outcome = "case", covariates = c("age", "male"), verbose = FALSE))
