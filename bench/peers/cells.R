# What the R peers that start from cells share. `folder` is this file's.
# Their argument is an .h5ad with CSR counts in X.
source(file.path(folder, "timing.R"))

# The fewest cells of a sample and type that cohortde takes by default.
MIN_CELLS <- 5

# Per cell type: tables of the `cells` and of the `samples`, and dense `counts` of genes by cells, for
# the genes that the ideas method tests: those with a count in over a fifth of the cells.
types <- local({
  read <- function(name) as.vector(rhdf5::h5read(commandArgs(TRUE)[1], name))
  labels <- function(name) read(sprintf("obs/%s/categories", name))[read(sprintf("obs/%s/codes", name)) + 1]
  counts <- Matrix::sparseMatrix(i = read("X/indices"), p = read("X/indptr"), x = read("X/data"), index1 = FALSE)
  dimnames(counts) <- list(paste0("gene", seq_len(nrow(counts))), paste0("cell", seq_len(ncol(counts))))
  cells <- data.frame(cell_id = colnames(counts), individual = labels("sample"), depth = Matrix::colSums(counts))
  samples <- data.frame(individual = cells$individual, case = as.numeric(labels("condition") == "case"),
                        age = read("obs/age"), male = as.numeric(labels("sex") == "M"))
  lapply(split(seq_len(ncol(counts)), labels("cell_type")), function(own) {
    own <- own[ave(own, cells$individual[own], FUN = length) >= MIN_CELLS]
    counts <- counts[, own]
    list(counts = as.matrix(counts[Matrix::rowMeans(counts > 0) > 0.2, ]), cells = cells[own, ],
         samples = unique(samples[own, ]))
  })
})

# Reports the seconds of `work(counts, cells, samples)` for every cell type.
report_types <- function(work, least) {
  most <- max(vapply(types, function(type) nrow(type$counts), 0))
  report_by_gene(seq_len(most), least = least, function(genes) {
    for (type in types) work(type$counts[genes[genes <= nrow(type$counts)], ], type$cells, type$samples)
  })
}
