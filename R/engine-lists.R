# How well each row's ten best unseen columns find its held-out cells.

list_length <- 10

# A request (R/posterior-search.R) for up to 5,000 rows of the `wanted` cells, which it keeps by
# their places. A column that training never saw has none, and cannot be found.
held_out_request <- function(train, wanted) {
  rows <- sort(unique(wanted$index[[1]]))
  rows <- rows[evenly(length(rows), 5000)]
  places <- function(cells) {
    row <- match(cells$index[[1]], rows)
    kept <- which(!is.na(row))
    cells_of(row[kept], match(cells$index[[2]][kept], train$axes[[2]]$used, 0L))
  }
  seen <- places(train)
  request <- square_request(
    axis_slots(train$axes[[1]], rows), length(train$axes[[2]]$used),
    seen$index[[1]], seen$index[[2]]
  )
  c(request, list(wanted = unique_cells(places(wanted))))
}

unique_cells <- function(cells) {
  cells_at(cells, cells$index[[2]] == 0 | !duplicated(cell_keys(cells)))
}

listed_count <- function(request) min(list_length, length(request$slots$index[[2]]))

# Of the lists by the mean predictor.
mean_list_scores <- function(posterior, request, control) {
  search <- column_search(posterior, request, "mean", NA, control)
  list_scores(search(seq_len(cell_count(request$slots)), listed_count(request))$columns, request)
}

# Which places of the lists hold a wanted cell? `columns` has each row's list.
list_hits <- function(columns, request) {
  rows <- as.double(ncol(columns))
  wanted <- request$wanted$index
  columns > 0 & (col(columns) + columns * rows) %in% (wanted[[1]] + wanted[[2]] * rows)
}

list_scores <- function(columns, request) {
  n <- nrow(columns)
  hits <- list_hits(columns, request)
  wanted <- tabulate(request$wanted$index[[1]], ncol(columns))
  gains <- 1 / log2(1 + seq_len(n))
  list(
    ndcg = mean(drop(gains %*% hits) / cumsum(gains)[pmin(wanted, n)]),
    precision = mean(hits), recall = mean(colSums(hits) / wanted),
    variety = length(unique(columns[columns > 0])) / length(request$slots$index[[2]])
  )
}

# A posterior that scores every row's columns by their observations, or by those of the last `span`.
popularity <- function(data, span = NULL) {
  counts <- lapply(data$axes, function(axis) t(c(axis$counts, 0)))
  if (!is.null(span)) {
    events <- data$events %||% data
    recent <- which(events$time > present_time(events$time) - span)
    slots <- axis_slots(data$axes[[2]], events$index[[2]][recent])
    counts[[2]] <- tabulate(slots, length(counts[[2]])) + counts[[2]] / (1 + max(counts[[2]]))
  }
  modes <- list(list(factors = counts[[1]]^0), list(factors = counts[[2]]))
  list(modes = modes, draws = 1L, centre = 0, scale = 1)
}
