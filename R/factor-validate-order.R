# What qb_validate() holds out along an ordered mode, and the simple rules that it is compared with.

# The mode along which runs are held out, and each cell's time along it.
run_mode <- function(data) c(ordered_modes(data), length(data$axes))[1]

run_times <- function(data) {
  k <- run_mode(data)
  data$axes[[k]]$order$times[data$index[[k]]] %||% data$index[[k]]
}

# Each series is cut into runs as long as the data's own gaps, or of three.
gap_folds <- function(data, folds) {
  runs <- run_numbers(data, run_mode(data))
  line <- match(run_times(data), sort(unique(run_times(data))))
  sorted <- order(runs, line)
  gaps <- pmax(diff(line[sorted])[diff(runs[sorted]) == 0] - 1, 0)
  size <- max(3, min(round(sum(gaps^2) / max(sum(gaps), 1)), max(line) %/% folds))
  ((line + sample.int(size * folds, max(runs), TRUE)[runs]) %/% size) %% folds
}

# The last season or, if that is shorter or there is none, the last of `2 * folds` parts.
future_fold <- function(data, folds) {
  order <- data$axes[[run_mode(data)]]$order %||% abort(
    "{.code by = \"future\"} needs a fit with an ordered mode. See {.code ?qb_order}."
  )
  ticks <- ticks_of(order, run_times(data))
  reach <- diff(range(ticks)) / (2 * folds)
  season <- max(order$periods)
  if (season > reach && season < 3 * reach) reach <- season
  ifelse(ticks > max(ticks) - reach, 1, NA)
}

# The errors at the `test` cells of straight lines within each series, which stay level past its
# ends, and of the latest value a whole number of seasons before.
simple_errors <- function(train, test) {
  k <- run_mode(train)
  order <- train$axes[[k]]$order
  both <- joined_cells(list(train[c("index", "value")], test[c("index", "value")]))
  ticks <- ticks_of(order)[both$index[[k]]]
  is_test <- seq_along(ticks) > train$count
  guesses <- function(keys, method) {
    guessed <- rep(NA_real_, length(ticks))
    for (places in split(seq_along(ticks), keys)) {
      known <- places[!is_test[places]]
      if (length(known) %in% c(0, length(places))) next
      guessed[places] <- stats::approx(
        c(ticks[known], max(ticks) + 1), both$value[c(known, known[which.max(ticks[known])])],
        ticks[places], method, rule = 2, ties = mean
      )$y
    }
    guessed[is_test]
  }
  keys <- fibre_keys(both, k)
  lines <- guesses(keys, "linear")
  lines[is.na(lines)] <- mean(train$value)
  period <- round(max(order$periods))
  seasonal <- if (period > 0) guesses(keys * period + ticks %% period, "constant")
  if (period > 0) seasonal[is.na(seasonal)] <- lines[is.na(seasonal)]
  cbind(interpolation = lines, last_season = seasonal) - test$value
}

# Rows for the table of `scores`, from each fold's errors.
simple_scores <- function(scores, errors, weights) {
  errors <- do.call(rbind, errors)
  rows <- scores[rep(NA_integer_, ncol(errors)), ]
  rows$model <- colnames(errors)
  rows$rmse <- column_rmse(errors, weights)
  `rownames<-`(rbind(scores, rows), NULL)
}
