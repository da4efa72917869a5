# DESeq2's CPU seconds on the summed counts of the largest cell type.
# usage: Rscript deseq2.R INPUT.h5ad
folder <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(folder, "sums.R"))
suppressMessages(library(DESeq2))

type <- cell_types()[[1]]
report(results(DESeq(DESeqDataSetFromMatrix(type$counts, type$samples, ~ age + sex + condition))))
