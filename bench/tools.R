# Timing, memory and reporting for every benchmark.

library(quasibayes)
source(file.path("bench", "data.R"))
if (Sys.getenv("OPENBLAS_NUM_THREADS") == "") stop("Run this through bench/run.")

threads <- 2
options(quasibayes.threads = threads, cli.progress_show_after = Inf)

# A script runs the parts that its arguments name, or all of them.
wanted <- function(part) length(commandArgs(TRUE)) == 0 || part %in% commandArgs(TRUE)

silently <- function(code) suppressWarnings(suppressMessages(code))

# The median seconds of each function. They take turns, so that a slow spell hits all alike.
race <- function(..., runs = 5) {
  entrants <- list(...)
  time <- function(run) system.time(silently(run()))[["elapsed"]]
  seconds <- matrix(replicate(runs, vapply(entrants, time, 0)), length(entrants))
  stats::setNames(apply(seconds, 1, stats::median), names(entrants))
}

# The megabytes by which `run()` raises the peak resident memory. Linux only.
added_memory <- function(run) {
  kilobytes <- function(field) {
    as.double(gsub("\\D", "", grep(field, readLines("/proc/self/status"), value = TRUE)))
  }
  gc()
  writeLines("5", "/proc/self/clear_refs")
  before <- kilobytes("VmRSS")
  silently(run())
  (kilobytes("VmHWM") - before) * 1024 / 1e6
}

# For simulations that are not timed: a column for each seed.
each_seed <- function(seeds, run) {
  simplify2array(parallel::mclapply(seeds, function(seed) {
    set.seed(seed)
    silently(run())
  }, mc.cores = threads))
}

coverage <- function(intervals, truth) mean(intervals$lwr <= truth & truth <= intervals$upr)

exactly <- function(sweeps, ...) qb_control(iterations = sweeps, tolerance = 0, seed = 1, ...)

# Prints rows, each a list or a data frame, as a Markdown table for docs/benchmarks.md.
report <- function(title, rows) {
  table <- do.call(rbind, lapply(rows, as.data.frame, check.names = FALSE))
  table[] <- lapply(table, function(x) if (is.double(x)) as.character(signif(x, 4)) else x)
  cat("\n", title, "\n\n", sep = "")
  writeLines(knitr::kable(table, row.names = FALSE))
}

# The median seconds of a sweep in the matrix fit that `run()` makes, with its setup left out. It
# times the steps by which R advances the fit, and skips the first.
sweep_seconds <- function(run) {
  marks <- list()
  mark <- function(done) marks[[length(marks) + 1]] <<- c(done, as.double(Sys.time()))
  package <- asNamespace("quasibayes")
  hook <- bquote({
    .(function() marks <<- list())()
    work <- run
    run <- function(report) work(.(mark))
  })
  suppressMessages(trace("run_core", hook, where = package, print = FALSE))
  on.exit(suppressMessages(untrace("run_core", where = package)))
  silently(run())
  steps <- diff(do.call(rbind, marks))
  stats::median(steps[, 2] / steps[, 1])
}
