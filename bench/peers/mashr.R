# mashr on the results of edger.R, whose calls it replaces by those with lfsr < 0.05.
# usage: Rscript mashr.R RESULTS.tsv
file <- commandArgs(TRUE)[1]
suppressMessages(library(mashr))
set.seed(1)

tests <- read.delim(file)
wide <- function(values) tapply(values, tests[c("gene", "cell_type")], c)
# Standard errors that reproduce edgeR's p-values; a missing test says nothing.
effect <- wide(tests$logFC)
error <- abs(effect / qnorm(wide(tests$PValue) / 2))
unknown <- !is.finite(error) | error < 1e-6
effect[unknown] <- 0
error[unknown] <- 1000

data <- mash_set_data(effect, error)
data <- mash_update_data(data, V = estimate_null_correlation_simple(data))
covariances <- cov_canonical(data)
strong <- get_significant_results(mash_1by1(data), 0.05)
if (length(strong) > 20) {
  covariances <- c(covariances, cov_ed(data, cov_pca(data, 3, subset = strong), subset = strong))
}
lfsr <- get_lfsr(mash(data, covariances, verbose = FALSE))
tests$significant <- lfsr[cbind(tests$gene, tests$cell_type)] < 0.05
write.table(tests, file, sep = "\t", quote = FALSE, row.names = FALSE)
