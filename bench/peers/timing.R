# How the R peers are timed.

# The wall and CPU seconds that `work` takes. What it prints is dropped.
seconds <- function(work) {
  capture.output(time <- system.time(suppressWarnings(suppressMessages(work))))
  c(time[["elapsed"]], sum(time[c("user.self", "sys.self", "user.child", "sys.child")]))
}

# Prints those seconds, and whether they were extrapolated.
report <- function(times, is_extrapolated = FALSE) writeLines(paste(c(times, +is_extrapolated), collapse = " "))

# Reports the seconds of `work(genes)` for all of `genes`. Where they would be over about a minute, the
# line through two subsets is followed instead, so that the fixed cost counts once.
report_by_gene <- function(genes, work, least = 16) {
  time <- function(size) seconds(work(genes[round(seq(1, length(genes), length.out = size))]))
  size <- least
  before <- time(size)
  repeat {
    larger <- min(4 * size, length(genes))
    times <- time(larger)
    whole <- times + (times - before) / (larger - size) * (length(genes) - larger)
    if (larger == length(genes)) return(report(times))
    if (times[1] > 8 && whole[1] > 60) return(report(whole, TRUE))
    size <- larger
    before <- times
  }
}
