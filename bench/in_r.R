# Times the R package's functions on a sparse matrix that is already in memory. Linux only; needs
# rhdf5, and a file whose X is CSR. The arguments and the output are those of in_python.py.
#
# usage: Rscript in_r.R INPUT.h5ad WORKS

file <- commandArgs(TRUE)[1]
works <- jsonlite::fromJSON(commandArgs(TRUE)[2], simplifyDataFrame = FALSE)
functions <- list(run = cohortde::run, summarize = cohortde::summarize_cells,
                  denoise = cohortde::denoise_cells,
                  inspect = cohortde::inspect, simulate = cohortde::simulate_cohort)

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
once <- function(work) {
  data <- if (is.null(work$path)) list(counts, cells) else list(work$path)
  gc()
  # This makes the kernel forget the peak so far.
  cat("5", file = "/proc/self/clear_refs")
  before <- megabytes("VmRSS")
  capture.output(time <- system.time(do.call(functions[[work$command]], c(data, work$options))))
  c(time[["elapsed"]], megabytes("VmHWM") - before)
}
for (work in works) {
  runs <- rbind(once(work))
  while (nrow(runs) < 3 && sum(runs[, 1]) < 4) runs <- rbind(runs, once(work))
  cat(min(runs[, 1]), " ", runs[1, 2], "\n", sep = "")
}
