# The exported functions. man/ has their help.

run <- function(data, metadata = NULL,
                sample = NULL, donor = NULL, cell_type = NULL, layer = NULL, depth = NULL,
                keep = NULL, drop = NULL, samples = NULL, cells = NULL, gene_names = NULL,
                test = NULL, reference = NULL, adjust = NULL, design = NULL, contrast = NULL,
                categorical = NULL,
                method = NULL, min_cells = NULL, fdr = NULL, seed = NULL, threads = NULL,
                plot_genes = NULL,
                fit = NULL, denoised = NULL,
                distance = NULL, distance_test = NULL, permutations = NULL,
                resample = NULL, min_detected = NULL, cell_adjust = NULL, save_distances = NULL,
                tree = NULL, tree_cutoff = NULL,
                assay = NULL, out = NULL, verbose = TRUE) {
  options <- encoded(as.list(environment()))
  how <- list(metadata = metadata, layer = layer, assay = assay, denoised = denoised)
  inputs <- as_inputs(data, how)
  folder <- if (!is.null(out)) as_path(out)
  found <- watched(verbose, function(show) .Call(C_run, inputs, options, show, folder))
  tell(found$overview, verbose)
  column <- function(values) if (is.list(values)) values[[1]][values[[2]]] else values
  structure(list2DF(lapply(found$table, column)), cohortde = found$record)
}

record <- function(result) {
  text <- attr(result, "cohortde", exact = TRUE)
  if (is.null(text)) refuse("options", "give the data frame as run() returned it")
  jsonlite::parse_json(text, simplifyVector = TRUE, simplifyDataFrame = FALSE)
}

summarize_cells <- function(data, metadata = NULL, out,
                            sample = NULL, donor = NULL, cell_type = NULL, layer = NULL,
                            depth = NULL, keep = NULL, drop = NULL, samples = NULL, cells = NULL,
                            gene_names = NULL, test = NULL, threads = NULL,
                            assay = NULL, verbose = TRUE) {
  file <- as_path(out)
  options <- encoded(as.list(environment())[names(formals())])
  inputs <- as_inputs(data, list(metadata = metadata, layer = layer, assay = assay))
  notes <- watched(verbose, function(show) .Call(C_summarize, inputs, options, show, file))
  tell(notes, verbose)
  invisible(out)
}

denoise_cells <- function(data, metadata = NULL, out, fit,
                          sample = NULL, donor = NULL, cell_type = NULL, layer = NULL,
                          depth = NULL, keep = NULL, drop = NULL, samples = NULL, cells = NULL,
                          gene_names = NULL, seed = NULL, threads = NULL,
                          assay = NULL, verbose = TRUE) {
  file <- as_path(out)
  force(fit)
  options <- encoded(as.list(environment())[names(formals())])
  inputs <- as_inputs(data, list(metadata = metadata, layer = layer, assay = assay))
  done <- watched(verbose, function(show) .Call(C_denoise, inputs, options, show, file))
  tell(done$notes, verbose)
  invisible(done$layers)
}

inspect <- function(data, metadata = NULL, assay = NULL) {
  inputs <- as_inputs(data, list(metadata = metadata, assay = assay, every_layer = TRUE))
  lines <- unlist(lapply(inputs, function(input) checked(.Call(C_inspect, input))))
  writeLines(lines)
  invisible(lines)
}

simulate_cohort <- function(out, design = NULL, donors = NULL, cells = NULL, genes = NULL,
                            changed = NULL, paired = NULL, levels = NULL, seed = NULL,
                            threads = NULL, verbose = TRUE) {
  options <- encoded(as.list(environment()))
  file <- as_path(out)
  watched(verbose, function(show) .Call(C_simulate, file, options, show))
}
