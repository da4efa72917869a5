# limma-voom's CPU seconds on the summed counts of every cell type.
# usage: Rscript limma_voom.R INPUT.h5ad
folder <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(folder, "sums.R"))
suppressMessages(library(edgeR))

types <- cell_types()
report(for (type in types) {
  design <- model.matrix(~ age + sex + condition, type$samples)
  fit <- eBayes(lmFit(voom(calcNormFactors(DGEList(type$counts)), design), design))
  topTable(fit, coef = ncol(design), number = Inf)
})
