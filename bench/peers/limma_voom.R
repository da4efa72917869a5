# limma-voom's seconds on the summed counts of every cell type.
# usage: Rscript limma_voom.R SUMMARY.h5ad ROWS.csv FORMULA
folder <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(folder, "sums.R"))
suppressMessages(library(edgeR))

report_by_gene(seq_len(nrow(types[[1]]$counts)), least = 32, function(genes) {
  for (type in types) {
    design <- model.matrix(formula, type$samples)
    # The depths are those of all genes, so that a few genes have no empty sample.
    counts <- calcNormFactors(DGEList(type$counts[genes, ], lib.size = colSums(type$counts)))
    topTable(eBayes(lmFit(voom(counts, design), design)), coef = ncol(design), number = Inf)
  }
})
