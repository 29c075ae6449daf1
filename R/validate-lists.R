# How well each row's ten best unseen columns find its held-out cells.

list_length <- 10

# A request (R/recommend-search.R) for up to 5,000 rows of the `wanted` cells, which it keeps by
# their places. A column that training never saw has none, and cannot be found.
held_out_request <- function(train, wanted) {
  rows <- sort(unique(wanted$row))
  rows <- rows[evenly(length(rows), 5000)]
  places <- function(cells) {
    row <- match(cells$row, rows)
    kept <- which(!is.na(row))
    list(row = row[kept], col = match(cells$col[kept], train$axes[[2]]$used, 0L))
  }
  seen <- places(train)
  request <- square_request(
    axis_slots(train$axes[[1]], rows), length(train$axes[[2]]$used), seen$row, seen$col
  )
  c(request, list(wanted = unique_cells(places(wanted))))
}

unique_cells <- function(cells) {
  cells_at(cells, cells$col == 0 | !duplicated(cells$row + cells$col * as.double(max(cells$row))))
}

list_scores <- function(fit, request, by = "mean") {
  n <- min(list_length, length(request$slots$col))
  columns <- best_columns(fit, request, n, by)$columns
  rows <- as.double(ncol(columns))
  hits <- columns > 0 & (col(columns) + columns * rows) %in% (
    request$wanted$row + request$wanted$col * rows
  )
  wanted <- tabulate(request$wanted$row, rows)
  gains <- 1 / log2(1 + seq_len(n))
  list(
    ndcg = mean(drop(gains %*% hits) / cumsum(gains)[pmin(wanted, n)]),
    precision = mean(hits), recall = mean(colSums(hits) / wanted),
    variety = length(unique(columns[columns > 0])) / length(request$slots$col)
  )
}

# Scores every row's columns by their observations.
popularity_fit <- function(fit) {
  counts <- lapply(fit$data$axes, function(axis) t(c(axis$counts, 0)))
  sides <- list(rows = list(factors = counts[[1]]^0), cols = list(factors = counts[[2]]))
  list(posterior = c(sides, draws = 1L, centre = 0, scale = 1), control = fit$control)
}

# NULL for a table whose columns have their own units, where a list means nothing.
ranking_table <- function(refit, held) {
  if (refit$settings$scale) {
    return(NULL)
  }
  clicks <- inherits(refit, "qb_clicks")
  if (!clicks) held <- cells_at(held, held$value >= liked_value(refit, NULL))
  if (length(held$row) == 0) {
    return(NULL)
  }
  request <- held_out_request(refit$data, held)
  # Where most cells are observed, there is little choice to learn from.
  chooses <- !clicks && refit$nobs < prod(used_sizes(refit$data)) / 2
  scores <- c(
    list(fit = list_scores(refit, request)),
    if (chooses) list(likely = list_scores(refit, request, "likely")),
    list(most_popular = list_scores(popularity_fit(refit), request))
  )
  data.frame(model = names(scores), do.call(rbind, lapply(scores, list2DF)), row.names = NULL)
}
