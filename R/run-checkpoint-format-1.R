# Reading a checkpoint of format 1, whose state is a stream of numbers with no names.

from_format_1 <- function(saved) {
  # What format 1 never chose.
  saved$choices[c("line_sizes", "few_rows")] <- list(list(), FALSE)
  if (!is.null(saved$state)) saved$state <- lapply(saved$state, named_state, saved$fit)
  # It also tied an optimiser to its length.
  if (saved$fit$method != "gibbs") saved$fit[c("iterations", "tolerance")] <- NULL
  if (saved$fit$model != "nmf") {
    return(saved)
  }
  # Its NMF had one noise level, no exact zeros and no shears.
  saved$choices[c("noise_levels", "sparse", "shears")] <- list(list(), FALSE, FALSE)
  if (!is.null(saved$state)) saved$state <- lapply(saved$state, without_zeros)
  saved
}

without_zeros <- function(state) {
  fields <- state$shared
  paths <- function(ending) sub(ending, "", grep(ending, names(fields), value = TRUE))
  zeros <- outer(paths("squared_error$"), c("zeros/1/", "zeros/2/"), paste0)
  fields[c(sprintf("%slog", paths("least_mode$")), sprintf("%sfixed", zeros))] <- list(0)
  fields[sprintf("%sshares", zeros)] <- list(double())
  replace(state, "shared", list(fields))
}

named_state <- function(state, fit) {
  stream <- state_stream(state)
  read_model <- list(completion = read_completion_1, nmf = read_nmf_1)[[fit$model]]
  rows <- lapply(seq_len(stream$take(1)), function(row) stream$take(stream$take(1)))
  stream$put(trace = c(length(rows), max(lengths(rows), 0), unlist(rows)))
  if (fit$method == "gibbs") {
    iterations <- fit$iterations %||% c(completion = 800, nmf = 1000)[[fit$model]]
    if (length(rows) %% iterations > 0) read_model(stream, "chain/model/", fit)
    stream$put(draws = stream$take(stream$left()))
  } else {
    stream$numbers("", "previous")
    read_model(stream, "search/fit/model/", fit)
    list(completion = read_completion_search_1, nmf = read_nmf_search_1)[[fit$model]](stream, fit)
    stream$put(
      "search/move" = 0, "search/proposal" = 0, "search/start/held" = 0, "search/best/held" = 0
    )
  }
  stream$named()
}

# Functions that give names to the stream's next values. Each name follows a `path`.
state_stream <- function(state) {
  place <- tables <- 0
  named <- list(shared = list(), by_row = list())
  peek <- function(ahead) state$shared[place + ahead]
  take <- function(count) {
    force(count)
    values <- peek(seq_len(count))
    place <<- place + count
    values
  }
  keep <- function(path, name, count) named$shared[[paste0(path, name)]] <<- take(count)
  list(
    peek = peek, take = take, left = function() length(state$shared) - place,
    put = function(...) named$shared[...names()] <<- list(...),
    numbers = function(path, names) invisible(vapply(names, keep, 0, path = path, count = 1)),
    matrix = function(path, name) keep(path, name, 2 + prod(peek(1:2))),
    by_row = function(path, name) {
      tables <<- tables + 1
      named$by_row[[paste0(path, name)]] <<- state$by_row[[tables]]
    },
    named = function() named
  )
}

variance_fields <- c("shape", "rate", "precision")

read_items_1 <- function(stream, path, name, fields, count = stream$numbers(path, name)) {
  for (k in seq_len(count)) stream$numbers(paste0(path, name, "/", k, "/"), fields)
}

read_completion_1 <- function(stream, path, fit) {
  modes <- paste0(path, "factors/modes/", 1:2, "/")
  lines <- vapply(modes, function(mode) {
    total <- stream$matrix(mode, "total")
    stream$matrix(mode, "pending")
    stream$numbers(mode, "drawn")
    total[length(total)]
  }, 0)
  if (fit$method != "svb" && lines[1] < lines[2]) {
    stream$by_row(modes[1], "moments")
  } else {
    stream$matrix(modes[2], "moments")
  }
  read_items_1(stream, paste0(path, "factors/"), "components", variance_fields)
  for (mode in modes) read_covariates_1(stream, paste0(mode, "covariates/"))
  noises <- paste0(path, "noise/lines/", 1:2, "/")
  stream$numbers(noises[1], c("step", "objective"))
  if (fit$noise %in% c("rows", "both")) stream$by_row(noises[1], "weights")
  stream$numbers(noises[2], c("step", "objective"))
  if (fit$noise %in% c("columns", "both")) stream$matrix(noises[2], "weights")
  offsets <- c("level", "level_uncertainty", paste0("variance/", variance_fields))
  for (mode in modes) stream$numbers(paste0(mode, "offsets/"), offsets)
  stream$numbers(paste0(path, "noise/shared/"), variance_fields)
  stream$matrix(path, "term_products")
}

# The covariates' variances are not counted, but the matrix after them has a row for each.
read_covariates_1 <- function(stream, path) {
  count <- 0
  while (stream$peek(3 * count + 1) != count || stream$peek(3 * count + 2) %% 1 != 0) {
    count <- count + 1
  }
  read_items_1(stream, path, "relevance", variance_fields, count)
  stream$matrix(path, "cross")
  stream$numbers(path, "objective")
}

read_completion_search_1 <- function(stream, fit) {
  stream$put("search/fit/free" = as.double(is.null(fit$rank)))
  stream$numbers(
    "search/fit/", c("rank_after_growth", "precision_at_growth", "inherited_precision")
  )
  if (stream$left() == 0) {
    return()
  }
  stream$numbers("search/fit/batches/", "steps")
  stream$matrix("search/fit/batches/", "blended")
  stream$by_row("search/fit/batches/", "row_errors")
}

read_nmf_1 <- function(stream, path, fit) {
  stream$numbers(paste0(path, "noise/"), variance_fields)
  for (side in paste0(path, "sides/", 1:2, "/")) {
    for (name in c("means", "variances")) stream$matrix(side, name)
    stream$numbers(side, "uncertain")
    stream$matrix(side, "gram")
    stream$numbers(side, "cost")
    read_items_1(stream, side, "sums", c("count", "sum", "squares"))
  }
  stream$numbers(path, "squared_error")
  rank <- stream$numbers(path, "scales")
  read_items_1(stream, path, "scales", c("fixed", "inverse", "inverse_square", "objective"), rank)
  floors <- sprintf("%sscales/%d/least_mode", path, seq_len(rank))
  do.call(stream$put, as.list(stats::setNames(double(rank), floors)))
}

# A trial goes back to the fit before it, and is made anew.
read_nmf_search_1 <- function(stream, fit) {
  if (stream$take(4)[4] == 0) {
    return()
  }
  read_nmf_1(stream, "search/fit/model/", fit)
  stream$put(previous = Inf)
}
