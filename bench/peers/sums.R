# What the R peers that start from summed counts share. `folder` is this file's.
source(file.path(folder, "timing.R"))

# Per cell type of the script's argument, from the most cells down: `samples`, and `counts` of genes
# by samples.
cell_types <- function() {
  file <- tempfile()
  arguments <- c(file.path(folder, "sums.py"), commandArgs(TRUE)[1], file)
  stopifnot(system2("python3", shQuote(arguments)) == 0)
  table <- read.delim(file, stringsAsFactors = TRUE)
  own <- seq_len(match("cells", names(table)))
  types <- split(table, table$cell_type)
  types <- types[order(-vapply(types, function(rows) sum(rows$cells), 0))]
  lapply(types, function(rows) list(samples = rows[own], counts = t(rows[-own])))
}
