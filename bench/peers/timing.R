# How the R peers are timed.

# The CPU seconds that `work` takes. What it prints is dropped.
seconds <- function(work) {
  capture.output(time <- system.time(suppressWarnings(suppressMessages(work))))
  sum(time[c("user.self", "sys.self", "user.child", "sys.child")])
}

# Prints those seconds, and nothing else.
report <- function(work) cat(seconds(work), "\n", sep = "")
