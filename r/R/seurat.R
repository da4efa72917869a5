# Seurat objects, read through their slots: that copies no matrix, and serves versions 3 to 5
# whichever SeuratObject is installed.

from_seurat <- function(data, how, name) {
  assays <- attr(data, "assays")
  chosen <- chosen_assay(assays, how$assay, attr(data, "active.assay"))
  assay <- assays[[chosen]]
  name <- paste(name, chosen)
  cells <- attr(data, "meta.data")
  if (is.null(cells[["ident"]])) cells$ident <- attr(data, "active.ident")[rownames(cells)]
  read <- if (is.null(attr(assay, "layers"))) from_assay else from_assay5
  read(assay, cells, how, name)
}

# The active assay is often SCT or integrated, whose values are not the raw counts even where they
# are whole numbers.
chosen_assay <- function(assays, asked, active) {
  if (is.null(asked) && "RNA" %in% names(assays)) return("RNA")
  if (is.null(asked) && !"SCTAssay" %in% class(assays[[active]])) return(active)
  if (!isTRUE(asked %in% names(assays))) {
    refuse("options", "name the assay of raw counts with assay, from ", toString(names(assays)))
  }
  asked
}

from_assay <- function(assay, cells, how, name) {
  stored <- Filter(function(matrix) all(dim(matrix) > 0), attributes(assay)[c("counts", "data")])
  if (length(stored) == 0) refuse("data", name, " has no counts; choose another with assay")
  genes <- attr(assay, "meta.features")
  layers <- lapply(stored[offered(names(stored), how, name)], function(counts) {
    own_genes <- genes[match(rownames(counts), rownames(genes)), , drop = FALSE]
    as_layer(counts, own_genes, rownames(counts))
  })
  cell_names <- colnames(stored[[1]])
  list(as_object(name, rows_of(cells, cell_names), cell_names, layers))
}

# An input per part of a split layer: counts.1, counts.2 and so on.
from_assay5 <- function(assay, cells, how, name) {
  stored <- attr(assay, "layers")
  wanted <- if (is.null(how$layer)) "counts" else how$layer
  parts <- names(stored)[names(stored) == wanted | startsWith(names(stored), paste0(wanted, "."))]
  if (length(parts) == 0) offered(names(stored), list(layer = wanted), name)
  has_cell <- membership(attr(assay, "cells"))
  has_gene <- membership(attr(assay, "features"))
  if (any(rowSums(has_cell[, parts, drop = FALSE]) > 1)) {
    if (!wanted %in% parts) {
      refuse("data", name, ": ", toString(parts), " share cells; choose one with layer")
    }
    parts <- wanted
  }
  genes <- attr(assay, "meta.data")
  lapply(parts, function(part) {
    cell_names <- rownames(has_cell)[has_cell[, part]]
    own_genes <- if (ncol(genes) > 0) genes[has_gene[, part], , drop = FALSE]
    layers <- list(as_layer(stored[[part]], own_genes, rownames(has_gene)[has_gene[, part]]))
    names(layers) <- wanted
    own_cells <- rows_of(cells, cell_names)
    as_object(if (length(parts) > 1) paste(name, part) else name, own_cells, cell_names, layers)
  })
}

# Which cells, or genes, each layer has, as a plain matrix.
membership <- function(map) {
  shape <- attributes(map)[c("dim", "dimnames")]
  attributes(map) <- NULL
  array(asS4(map, FALSE, FALSE), shape$dim, shape$dimnames)
}
