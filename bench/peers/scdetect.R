# scDETECT's seconds from the summed counts of every cell type, with the full tree alone and no
# covariates. Every sample must have cells of every type.
# usage: Rscript scdetect.R SUMMARY.h5ad ROWS.csv FORMULA
folder <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(folder, "sums.R"))
suppressMessages(library(scDETECT))

counts <- lapply(types, function(type) `rownames<-`(type$counts, paste0("gene", seq_len(nrow(type$counts)))))
# The package finds the tested variable only under this name.
design <- data.frame(disease = factor(as.integer(types[[1]]$samples$condition == "case")))
report(seconds(scDETECT(counts, design, factor.to.test = "disease", cutoff.tree = c("tstat", 2.58),
                        tree.type = "full", run.time = FALSE)))
