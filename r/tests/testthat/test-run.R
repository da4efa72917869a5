test_that("the result is a data frame that finds the changed genes", {
  expect_identical(class(expected), "data.frame")
  expect_identical(expected$gene, rep(rownames(counts), 2))
  called <- expected$gene[expected$significant & expected$log2FoldChange > 0]
  expect_gt(sum(called %in% paste0("gene", 1:10)), 14)
  expect_match(record(expected)$contrasts[[1]]$newick, "B")
})

test_that("every option is an argument and has help", {
  options <- .Call(C_option_names)
  own <- c("data", "metadata", "assay", "out", "verbose")
  expect_setequal(setdiff(names(formals(run)), own), options)
  help <- paste(tools::Rd_db("cohortde")[["run.Rd"]], collapse = "")
  has_help <- function(name) grepl(paste0("\\item{", name, "}"), help, fixed = TRUE)
  expect_identical(Filter(Negate(has_help), options), character())
})

test_that("options take R's forms", {
  cells$is_case <- cells$group == "case"
  result <- run(
    counts, cells,
    sample = "donor", test = "is_case", reference = c(is_case = TRUE), keep = list(pool = 0:2),
    drop = c(donor = "d01", donor = "d10"), fdr = 0.1, seed = 1e6, verbose = FALSE
  )
  expect_match(result$contrast[1], "FALSE vs TRUE")
  expect_identical(result$n_samples[1], 8L)
  expect_equal(record(result)$options[c("fdr", "seed")], list(fdr = 0.1, seed = 1e6))
})

test_that("a factor is labels and text is read by its content, also through a summary", {
  kind <- function(result) record(result)$variables[[1]]$kind
  cells$as_text <- as.character(cells$pool)
  cells$`as factor` <- factor(cells$pool)
  summary <- tempfile(fileext = ".h5ad")
  summarize_cells(counts, cells, summary, sample = "donor", cell_type = "type", verbose = FALSE)
  for (data in list(list(counts, cells), list(summary))) {
    expect_identical(kind(do.call(analyse, c(data, design = ~ as_text + group))), "number")
    expect_identical(kind(do.call(analyse, c(data, design = ~ `as factor` + group))), "factor")
  }
  expect_table(analyse(summary))
})

test_that("denoised layers serve for the training", {
  out <- tempfile(fileext = ".h5ad")
  cells$pool <- factor(sprintf("%02d", cells$pool))
  expect_message(layers <- denoise_cells(counts, cells, out, fit = "dca"), "DCA was trained")
  ideas <- function(...) analyse(..., design = ~ pool + group, method = "ideas", fit = "dca")
  stored <- ideas(out, denoised = layers)
  expect_table(stored, ideas(counts, cells))
  expect_identical(record(stored)$variables[[1]]$levels, c("00", "01", "02"))
  expect_error(denoise_cells(counts, cells, out, fit = "nb"), class = "cohortde_options_error")
})

test_that("errors have classes", {
  expect_error(analyse(counts, cells, fdr = 2), "--fdr", class = "cohortde_options_error")
  expect_error(analyse(counts, cells, fdr = NA), "fdr", class = "cohortde_options_error")
  expect_error(analyse(counts / 2, cells), "not a count", class = "cohortde_data_error")
  expect_error(analyse(counts, cells, design = ~ log(pool)), class = "cohortde_design_error")
  expect_error(analyse("absent.h5ad"), "absent.h5ad", class = "cohortde_file_error")
  expect_error(analyse(cells), "not a data.frame", class = "cohortde_error")
})

test_that("the files are written and the overview is told", {
  out <- tempfile()
  path <- simulate_cohort(tempfile(), donors = 4, cells = 100, genes = 50)
  expect_message(run(path, sample = "donor", test = "condition", out = out), "significant")
  expect_true(all(c("results.tsv", "report.html", "run.json") %in% dir(out)))
  expect_output(inspect(counts, cells), "500 cells by 100 genes")
})

test_that("an interrupt stops the work", {
  out <- tempfile()
  options <- encoded(list(genes = 20000, donors = 200))
  interrupt <- function(stage, done) tools::pskill(Sys.getpid(), tools::SIGINT)
  outcome <- tryCatch(.Call(C_simulate, out, options, interrupt), interrupt = function(e) "stopped")
  expect_identical(outcome, "stopped")
  expect_false(file.exists(paste0(out, ".h5ad")))
  expect_table(analyse(counts, cells))
})
