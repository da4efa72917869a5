# Ten donors with two cell types. The first ten genes double in the cases.
set.seed(1)
cells <- expand.grid(
  cell = 1:25, type = c("B", "T"), donor = sprintf("d%02d", 1:10),
  stringsAsFactors = FALSE
)
rownames(cells) <- paste0("cell", seq_len(nrow(cells)))
cells$group <- ifelse(cells$donor > "d05", "case", "control")
cells$pool <- match(cells$donor, unique(cells$donor)) %% 3
means <- exp(rnorm(100)) * (1 + outer(1:100 <= 10, cells$group == "case"))
dense <- matrix(rnbinom(length(means), mu = means, size = 3), 100)
dimnames(dense) <- list(paste0("gene", 1:100), rownames(cells))
counts <- Matrix::Matrix(dense, sparse = TRUE)

analyse <- function(data, ..., design = ~group) {
  cohortde::run(
    data, ...,
    sample = "donor", cell_type = "type", design = design, reference = "control", verbose = FALSE
  )
}

expected <- analyse(counts, cells)

expect_table <- function(result, table = expected, tolerance = 1e-6) {
  testthat::expect_equal(result, table, ignore_attr = "cohortde", tolerance = tolerance)
}
