# What the R peers that start from cells share. `folder` is this file's.
source(file.path(folder, "timing.R"))

# The script's argument, an .h5ad of one cell type with CSR counts in X: dense `counts` of genes by
# cells, and tables of the `cells` and of the `samples`.
read_cells <- function() {
  read <- function(name) as.vector(rhdf5::h5read(commandArgs(TRUE)[1], name))
  labels <- function(name) read(sprintf("obs/%s/categories", name))[read(sprintf("obs/%s/codes", name)) + 1]
  starts <- read("X/indptr")
  counts <- as.matrix(Matrix::sparseMatrix(i = read("X/indices"), p = starts, x = read("X/data"), index1 = FALSE))
  dimnames(counts) <- list(paste0("gene", seq_len(nrow(counts))), paste0("cell", seq_len(ncol(counts))))
  cells <- data.frame(cell_id = colnames(counts), individual = labels("sample"), depth = colSums(counts))
  samples <- unique(data.frame(individual = cells$individual, case = as.numeric(labels("condition") == "case"),
                               age = read("obs/age"), male = as.numeric(labels("sex") == "M")))
  list(counts = counts, cells = cells, samples = samples)
}
