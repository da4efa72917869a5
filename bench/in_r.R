# Times cohortde::run on a sparse matrix that is already in memory. Linux only; needs rhdf5.
#
# usage: Rscript in_r.R INPUT.h5ad --sample donor --test condition [any option of `cohortde run`]
#
# The file's X must be CSR. Prints wall seconds, CPU seconds, and the megabytes that the run added
# to the peak memory.

words <- commandArgs(trailingOnly = TRUE)
file <- words[1]
options <- lapply(strsplit(words[-1][c(FALSE, TRUE)], ","), type.convert, as.is = TRUE)
names(options) <- gsub("-", "_", sub("^--", "", words[-1][c(TRUE, FALSE)]))

read <- function(...) {
  name <- paste0(...)
  stored <- rhdf5::h5read(file, name, bit64conversion = "double", drop = TRUE)
  if (!is.list(stored)) return(stored)
  if (is.null(stored$codes)) stored$values else stored$categories[as.integer(stored$codes) + 1]
}
layout <- function(table) rhdf5::h5readAttributes(file, table)
columns <- c(layout("obs")$`column-order`)
cells <- list2DF(sapply(columns, function(name) read("obs/", name), simplify = FALSE))
genes <- read("var/", layout("var")$`_index`)

# Cells by genes in CSR is genes by cells in CSC.
counts <- methods::new(methods::getClass("dgCMatrix", where = asNamespace("Matrix")))
counts@Dim <- c(length(genes), nrow(cells))
counts@Dimnames <- list(genes, read("obs/", layout("obs")$`_index`))
counts@p <- as.integer(read("X/indptr"))
counts@i <- as.integer(read("X/indices"))
counts@x <- as.double(read("X/data"))

megabytes <- function(field) {
  line <- grep(field, readLines("/proc/self/status"), value = TRUE)
  as.numeric(gsub("[^0-9]", "", line)) * 1024 / 1e6
}
run <- function(...) cohortde::run(counts, cells, ..., verbose = FALSE)
invisible(list(loadNamespace("cohortde"), loadNamespace("jsonlite"), gc()))
# This makes the kernel forget the peak that reading reached.
cat("5", file = "/proc/self/clear_refs")
before <- megabytes("VmRSS")
time <- system.time(do.call(run, options))
cat("wall_seconds\tcpu_seconds\tadded_mb\n")
cat(sprintf("%.2f\t%.2f\t%.0f\n", time[[3]], time[[1]] + time[[2]], megabytes("VmHWM") - before))
