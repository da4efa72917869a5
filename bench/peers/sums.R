# What the R peers that start from summed counts share. `folder` is this file's.
# Their arguments are a summary file, a table with a line for each of its rows, and a formula.
source(file.path(folder, "timing.R"))

formula <- as.formula(commandArgs(TRUE)[3])

# Per cell type of that table: `samples`, and `counts` of genes by samples.
types <- local({
  sums <- rhdf5::h5read(commandArgs(TRUE)[1], "X")
  table <- read.csv(commandArgs(TRUE)[2], stringsAsFactors = TRUE)
  lapply(split(table, table$cell_type), function(rows) list(samples = droplevels(rows), counts = sums[, rows$row + 1]))
})
