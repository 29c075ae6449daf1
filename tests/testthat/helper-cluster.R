# Workers on this machine, stopped when `frame` ends.
local_cluster <- function(workers = 2, kind = "socket", frame = parent.frame()) {
  withr::local_envvar(R_LIBS = paste(.libPaths(), collapse = .Platform$path.sep), R_TESTS = "")
  withr::local_options(socketOptions = "no-delay")
  cluster <- if (kind == "mirai") {
    testthat::skip_if_not_installed("mirai")
    mirai::make_cluster(workers)
  } else {
    prompt <- c("-e", shQuote("options(socketOptions = 'no-delay')"))
    parallel::makeCluster(workers, rscript_args = prompt)
  }
  withr::defer(stop_workers(cluster), frame)
  cluster
}

# stopCluster() gives up at a dead worker.
stop_workers <- function(cluster) {
  if (inherits(cluster, "miraiCluster")) {
    return(parallel::stopCluster(cluster))
  }
  for (k in seq_along(cluster)) {
    tryCatch(parallel::stopCluster(cluster[k]), error = function(error) close(cluster[[k]]$con))
  }
}

on_cluster <- function(cluster, ...) qb_control(threads = 1, seed = 1, cluster = cluster, ...)

every_sweep <- function(path, ...) qb_control(checkpoint = path, checkpoint_seconds = 0, ...)

# Calls `action(k)` after checkpoint number k is written.
local_checkpoint_hook <- function(action, frame = parent.frame()) {
  written <- 0
  hook <- as.call(list(function() action(written <<- written + 1)))
  package <- asNamespace("quasibayes")
  suppressMessages(trace("write_checkpoint", exit = hook, where = package, print = FALSE))
  withr::defer(suppressMessages(untrace("write_checkpoint", where = package)), frame)
}

# Ratings by users with covariates, on a pattern with structure.
described_ratings <- function(rows = 90, cols = 40) {
  y <- low_rank_data(rows, cols, observed = 0.7)$y
  y[row(y) <= rows / 2 & col(y) <= cols / 2 & (row(y) + col(y)) %% 4 > 0] <- NA
  list(
    ratings = as_long(y), users = data.frame(user = seq_len(rows), age = rowMeans(y, na.rm = TRUE)),
    items = data.frame(item = seq_len(cols + 1), kind = c(colMeans(y, na.rm = TRUE), 1) > 0)
  )
}

complete_described <- function(data, ..., ratings = data$ratings) {
  briefly(complete_long(
    ratings, ...,
    row_covariates = data$users, col_covariates = data$items, pattern = TRUE
  ))
}

# Starts a call on a socket's worker, as an interrupted one would, and leaves its reply unread.
start_call <- function(node, fun, ...) {
  serialize(list(type = "EXEC", data = list(fun = fun, args = list(...))), node$con)
}

# Calls `action()` with the named argument of each call of one of the package's functions.
local_spy <- function(name, argument, action, frame = parent.frame()) {
  package <- asNamespace("quasibayes")
  hook <- as.call(list(action, as.name(argument)))
  suppressMessages(trace(name, hook, where = package, print = FALSE))
  withr::defer(suppressMessages(untrace(name, where = package)), frame)
}
