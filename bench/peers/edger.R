# edgeR's quasi-likelihood test in each cell type, and its calls at a rate of 0.05.
# usage: Rscript edger.R SUMS.tsv OUT.tsv
arguments <- commandArgs(TRUE)
suppressMessages(library(edgeR))

sums <- read.delim(arguments[1])
tests <- lapply(split(sums, sums$cell_type), function(rows) {
  design <- model.matrix(~ I(condition == "case"), rows)
  counts <- t(rows[-(1:3)])
  counts <- calcNormFactors(DGEList(counts[rowSums(counts) >= 10, ]))
  fit <- glmQLFit(estimateDisp(counts, design), design)
  test <- topTags(glmQLFTest(fit), n = Inf)$table
  data.frame(gene = rownames(test), cell_type = rows$cell_type[1], test, significant = test$FDR < 0.05)
})
write.table(do.call(rbind, tests), arguments[2], sep = "\t", quote = FALSE, row.names = FALSE)
