# scDETECT's CPU seconds from the summed counts of every cell type, with the full tree alone and no
# covariates. Every sample must have cells of every type.
# usage: Rscript scdetect.R INPUT.h5ad
folder <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(folder, "sums.R"))
suppressMessages(library(scDETECT))

types <- cell_types()
counts <- lapply(types, function(type) `colnames<-`(type$counts, NULL))
# The package finds the tested variable only under this name.
design <- data.frame(disease = factor(as.integer(types[[1]]$samples$condition == "case")))
report(scDETECT(counts, design, factor.to.test = "disease", cutoff.tree = c("tstat", 2.58),
                tree.type = "full", run.time = FALSE))
