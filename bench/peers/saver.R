# Times the SAVER package, with its defaults, on the subset that bench/denoise.py left in a folder.
# usage: Rscript bench/peers/saver.R FOLDER
folder <- commandArgs(trailingOnly = TRUE)[1]
read_counts <- function(name) t(as.matrix(read.delim(file.path(folder, name), header = FALSE)))
seen <- read_counts("counts.tsv")
held_out <- read_counts("held_out.tsv")
# The package tests a matrix's class in a way that R 4.2 refuses, but takes a data frame.
table <- as.data.frame(seen)

library(SAVER)
set.seed(1)
time <- system.time(estimate <- saver(table, ncores = 1, estimates.only = TRUE))

sizes <- colSums(seen) / mean(colSums(seen))
# The package rounds its estimates to three decimals, and an estimate of 0 has no deviance.
expected <- sweep(pmax(estimate, 5e-4), 2, sizes, "*") * sum(held_out) / sum(seen)
deviance <- mean(poisson()$dev.resids(c(held_out), c(expected), 1))
cat(sprintf("SAVER %s\n", packageVersion("SAVER")))
cat(sprintf("CPU seconds: %.2f\n", time[["user.self"]] + time[["sys.self"]]))
cat(sprintf("held-out deviance: %.5f\n", deviance))
