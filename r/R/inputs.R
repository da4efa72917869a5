# R's objects as the lists that crates/cohortde-r reads. A matrix's vectors are not copied.

# A list of paths and objects. `how` has the metadata, and the arguments that choose the matrix.
as_inputs <- function(data, how, name = NULL) {
  check_arguments(data, how)
  if (is.character(data)) return(lapply(unname(data), as_path))
  if (is.list(data) && !is.object(data)) {
    labels <- names(data)
    if (is.null(labels)) labels <- paste("object", seq_along(data))
    return(unlist(unname(Map(as_inputs, data, list(how), labels)), recursive = FALSE))
  }
  if (is.null(name)) name <- class(data)[1]
  if (is_seurat(data)) return(from_seurat(data, how, name))
  list(if (is_matrix(data)) from_matrix(data, how, name) else from_experiment(data, how, name))
}

is_seurat <- function(data) methods::is(data, "Seurat")

is_matrix <- function(data) {
  length(dim(data)) == 2 && !is.data.frame(data) && !is_seurat(data) &&
    !methods::is(data, "SummarizedExperiment")
}

check_arguments <- function(data, how) {
  if (!is.null(how$metadata) && !is_matrix(data)) {
    refuse("options", "metadata goes with a matrix alone; name the other arguments")
  }
  if (!is.null(how$assay) && !is_seurat(data) && !is.list(data)) {
    refuse("options", "assay applies to Seurat objects; choose a matrix with layer")
  }
}

as_object <- function(name, cells, cell_names, layers) {
  list(name = as_text(name), cells = as_table(cells, cell_names), layers = layers)
}

from_matrix <- function(counts, how, name) {
  cells <- how$metadata
  if (length(dim(cells)) != 2 && !is.null(cells)) refuse("options", "metadata must be a data frame")
  cell_names <- colnames(counts)
  if (is.null(cells)) cells <- data.frame(row.names = seq_len(ncol(counts)))
  cells <- as.data.frame(cells, optional = TRUE)
  # Row names that are text name cells. Numbers are only what subsetting leaves behind.
  row_names <- attr(cells, "row.names")
  if (is.character(row_names) && !is.null(cell_names) && !identical(row_names, cell_names)) {
    cells <- rows_of(cells, cell_names)
  }
  if (nrow(cells) != ncol(counts)) {
    refuse(
      "data", "metadata has ", nrow(cells), " rows and the matrix has ", ncol(counts),
      " columns; give genes by cells, and a row per cell"
    )
  }
  if (is.null(cell_names)) cell_names <- rownames(cells)
  as_object(name, cells, cell_names, list(counts = as_layer(counts, NULL, rownames(counts))))
}

# The rows of a table of cells, in the order of `cell_names`.
rows_of <- function(cells, cell_names) {
  rows <- match(cell_names, rownames(cells))
  if (anyNA(rows) || anyDuplicated(rows)) {
    odd <- cell_names[is.na(rows) | duplicated(rows)][1]
    refuse(
      "data", "the cell '", odd, "' has no row of its own in metadata; name the rows as the ",
      "matrix's columns, or remove the row names to match by position"
    )
  }
  cells[rows, , drop = FALSE]
}

from_experiment <- function(data, how, name) {
  if (!methods::is(data, "SummarizedExperiment")) {
    refuse(
      "options", "data must be a SingleCellExperiment, a Seurat object, a matrix, a path or a ",
      "list of them, and not a ", class(data)[1]
    )
  }
  assays <- as.list(SummarizedExperiment::assays(data, withDimnames = FALSE))
  if (is.null(names(assays))) names(assays) <- seq_along(assays)
  genes <- SummarizedExperiment::rowData(data)
  read <- union(offered(names(assays), how, name), intersect(how$denoised, names(assays)))
  layers <- lapply(assays[read], as_layer, genes, rownames(data))
  cell_names <- if (is.null(colnames(data))) seq_len(ncol(data)) else colnames(data)
  as_object(name, SummarizedExperiment::colData(data), cell_names, layers)
}

# The matrices among which Rust looks for counts. One that is called so needs no search.
offered <- function(layers, how, name) {
  if (is.null(how$layer)) {
    return(if ("counts" %in% layers && is.null(how$every_layer)) "counts" else layers)
  }
  if (!isTRUE(how$layer %in% layers)) {
    refuse(
      "options", "--layer: ", name, " has no matrix '", toString(how$layer), "'; it has ",
      toString(layers)
    )
  }
  how$layer
}

# A matrix of genes by cells, with its table of genes.
as_layer <- function(counts, genes, gene_names) {
  if (is.null(gene_names)) gene_names <- seq_len(nrow(counts))
  layer <- list(genes = as_table(genes, gene_names), n_genes = nrow(counts), n_cells = ncol(counts))
  if (is.matrix(counts) && !isS4(counts)) {
    if (!is.numeric(counts)) refuse("data", "the matrix holds ", typeof(counts), ", not counts")
    return(c(layer, list(by_gene = FALSE, values = counts)))
  }
  if (methods::is(counts, "dgRMatrix")) {
    arrays <- list(values = counts@x, offsets = counts@p, indices = counts@j)
    return(c(layer, by_gene = TRUE, arrays))
  }
  counts <- as_sparse(counts)
  c(layer, list(by_gene = FALSE, values = counts@x, offsets = counts@p, indices = counts@i))
}

as_sparse <- function(counts) {
  if (methods::is(counts, "Matrix")) {
    return(Reduce(methods::as, c("dMatrix", "generalMatrix", "CsparseMatrix"), counts))
  }
  if (!methods::canCoerce(counts, "dgCMatrix")) {
    refuse("data", "a ", class(counts)[1], " cannot be read; convert it to a dgCMatrix")
  }
  methods::as(counts, "dgCMatrix")
}

# The columns that have one value per row, as numbers or as labels.
as_table <- function(frame, index) {
  columns <- Filter(function(column) is.atomic(column) && NCOL(column) == 1, as.list(frame))
  names(columns) <- as_text(names(columns))
  list(
    index = as_text(index),
    columns = lapply(columns, as_column),
    factors = as.character(names(Filter(is.factor, columns)))
  )
}

as_column <- function(column) {
  # As scale() and tapply() leave them.
  if (!is.null(dim(column))) dim(column) <- NULL
  if (is.numeric(column) && !inherits(column, "integer64")) return(as.double(column))
  if (is.factor(column)) return(list(levels = as_text(levels(column)), codes = as.integer(column)))
  levels <- unique(column)
  list(levels = as_text(levels), codes = match(column, levels))
}

# UTF-8 in which a missing value is empty, as Rust takes it.
as_text <- function(values) {
  text <- enc2utf8(as.character(values))
  text[is.na(text)] <- ""
  if (!all(validUTF8(text))) {
    odd <- iconv(text[!validUTF8(text)][1], "UTF-8", "UTF-8", sub = "byte")
    refuse("data", "the label '", odd, "' is not valid text; convert it with iconv()")
  }
  text
}
