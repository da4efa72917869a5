# DESeq2's seconds on the summed counts of every cell type.
# usage: Rscript deseq2.R SUMMARY.h5ad ROWS.csv FORMULA
folder <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(folder, "sums.R"))
suppressMessages(library(DESeq2))

report(seconds(for (type in types) results(DESeq(DESeqDataSetFromMatrix(type$counts, type$samples, formula)))))
