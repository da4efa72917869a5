# Calls into Rust: options as JSON, failures as conditions, and progress.

refuse <- function(kind, ...) {
  class <- c(paste0("cohortde_", kind, "_error"), "cohortde_error")
  stop(errorCondition(paste0(...), class = class))
}

checked <- function(value) {
  if (inherits(value, "cohortde_failure")) refuse(value$kind, value$message)
  value
}

as_path <- function(path) {
  if (!is.character(path) || length(path) != 1 || is.na(path)) {
    refuse("options", "a path must be one string")
  }
  enc2utf8(path.expand(path))
}

# The options among a function's arguments. The defaults and the checks are all in Rust.
encoded <- function(arguments) {
  own <- c("data", "metadata", "assay", "out", "verbose")
  given <- Filter(Negate(is.null), arguments[setdiff(names(arguments), own)])
  if (length(given) == 0) return("{}")
  json <- jsonlite::toJSON(Map(plain, given, names(given)), auto_unbox = TRUE, digits = I(17))
  as.character(json)
}

plain <- function(value, name) {
  if (inherits(value, "formula")) return(deparse1(value))
  if (name %in% c("keep", "drop", "reference")) return(as_choice(value, name))
  if (!is.atomic(value) || anyNA(value) || any(is.infinite(value))) {
    refuse("options", name, ": give text, numbers or TRUE and FALSE, without NA")
  }
  is_file <- name %in% c("samples", "cells", "tree", "levels") && is.character(value)
  if (is_file) as_path(value) else unname(value)
}

# Labels, or labels by column. A name may be repeated, as in c(site = "A", site = "B").
as_choice <- function(value, name) {
  label <- function(labels) {
    if (anyNA(labels)) refuse("options", name, ": a label cannot be NA")
    unname(if (is.numeric(labels)) labels else as.character(labels))
  }
  columns <- names(value)
  if (is.null(columns)) return(label(unlist(value)))
  if (!all(nzchar(columns))) refuse("options", name, ": name every column, or none")
  lapply(split(lapply(value, label), factor(columns, unique(columns))), unlist, use.names = FALSE)
}

# Gives `call` a function that shows a stage and the share of it that is done.
watched <- function(verbose, call) {
  is_drawn <- FALSE
  on.exit(if (is_drawn) cat("\r", strrep(" ", 62), "\r", sep = "", file = stderr()))
  show <- function(stage, done) {
    if (verbose && interactive()) {
      is_drawn <<- TRUE
      bar <- strrep("=", round(30 * done))
      cat(sprintf("\r%-24.24s [%-30s] %3.0f%%", stage, bar, 100 * done), file = stderr())
    }
  }
  checked(call(show))
}

tell <- function(lines, verbose) {
  if (verbose && length(lines) > 0) message(paste(lines, collapse = "\n"))
}
