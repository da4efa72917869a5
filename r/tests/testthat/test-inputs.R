test_that("every kind of matrix gives the same table", {
  whole <- dense
  storage.mode(whole) <- "integer"
  kinds <- lapply(c("RsparseMatrix", "TsparseMatrix", "denseMatrix"), methods::as, object = counts)
  for (matrix in c(list(dense, whole), kinds)) expect_table(analyse(matrix, cells))
})

test_that("metadata is matched by name, or else by position", {
  expect_table(analyse(counts, cells[rev(rownames(cells)), ]))
  expect_table(analyse(counts, data.frame(cells, row.names = NULL)))
  expect_error(analyse(counts, cells[-1, ]), "'cell1' has no row", class = "cohortde_data_error")
  expect_error(analyse(Matrix::t(counts), data.frame(cells, row.names = NULL)), "genes by cells")
})

test_that("a column may be an array or a matrix of one column", {
  cells$group <- tapply(cells$group, cells$donor, unique)[cells$donor]
  cells$scaled <- scale(cells$pool)
  expect_table(analyse(counts, cells))
  expect_identical(record(analyse(counts, cells, design = ~ scaled + group))$genes, 100L)
})

test_that("labels are kept exactly, in any encoding", {
  cells$type <- iconv(paste0("=\u00e9 ", cells$type), "UTF-8", "latin1")
  cells$type[1] <- NA
  result <- analyse(counts, cells)
  expect_identical(unique(result$cell_type), c("=\u00e9 B", "=\u00e9 T"))
  expect_identical(record(result)$left_out[[1]]$count, 1L)
})

test_that("a SingleCellExperiment gives the same table", {
  skip_if_not_installed("SingleCellExperiment")
  experiment <- SingleCellExperiment::SingleCellExperiment(
    list(logcounts = log1p(counts), counts = counts),
    colData = cells, rowData = data.frame(name = toupper(rownames(counts)))
  )
  expect_table(analyse(experiment))
  expect_table(analyse(list(experiment[, 1:110], experiment[, -(1:110)])))
  expect_identical(analyse(experiment, gene_names = "name")$symbol[2], "GENE2")
  expect_error(analyse(experiment, layer = "logcounts"), class = "cohortde_data_error")
  SummarizedExperiment::assayNames(experiment) <- c("X", "umis")
  expect_table(analyse(experiment))
})

test_that("denoised values are read from an assay", {
  skip_if_not_installed("SingleCellExperiment")
  # Only the last gene differs between the groups here, and it does not in the counts.
  estimate <- matrix(runif(length(dense), 1, 2), nrow(dense))
  estimate[100, cells$group == "case"] <- 6.5
  assays <- list(counts = counts, saver = estimate)
  experiment <- SingleCellExperiment::SingleCellExperiment(assays, colData = cells)
  result <- analyse(
    experiment,
    method = "ideas", fit = "saver", denoised = "saver", min_detected = 0
  )
  expect_identical(result$gene[which.max(result$stat)], "gene100")
})

test_that("a Seurat object gives the same table from its RNA assay", {
  skip_if_not_installed("SeuratObject")
  seurat <- SeuratObject::CreateSeuratObject(counts, meta.data = cells)
  seurat[["SCT"]] <- SeuratObject::CreateAssayObject(counts[1:50, ] * 2)
  SeuratObject::DefaultAssay(seurat) <- "SCT"
  expect_table(analyse(seurat))
  expect_table(analyse(seurat, assay = "SCT"), analyse(counts[1:50, ] * 2, cells))
})

test_that("the split layers of Seurat 5 give the same table", {
  skip_if_not_installed("SeuratObject")
  seurat <- SeuratObject::CreateSeuratObject(counts, meta.data = cells)
  half <- cells$cell %% 2
  if (utils::packageVersion("SeuratObject") >= "5.0.0") {
    seurat[["RNA"]] <- split(seurat[["RNA"]], f = half)
  } else {
    # The slots of an Assay5, which this version cannot make.
    layers <- list(counts.0 = counts[, half == 0], counts.1 = counts[, half == 1])
    has_cell <- array(c(half == 0, half == 1), c(500, 2), list(colnames(counts), names(layers)))
    has_gene <- array(TRUE, c(100, 2), list(rownames(counts), names(layers)))
    slots <- list(layers = layers, cells = has_cell, features = has_gene, meta.data = data.frame())
    seurat@assays$RNA <- do.call(structure, c(list(list()), slots))
  }
  # The cells come in another order, so sums in single precision round differently.
  expect_table(analyse(seurat), tolerance = 1e-4)
})
