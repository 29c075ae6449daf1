# From clicks and a `recipe` to the posterior of R/posterior-neighbours.R.
#
# Take a row's weighted clicks to be normal with the covariance A of the graph, and seen through
# noise of variance `shrinkage`. Their posterior mean scales a direction of A whose eigenvalue is l
# by l / (l + shrinkage). That is done exactly in the leading directions, the *basis*, and by a
# polynomial in A for all the rest. A recipe has these settings:
#
# * `balance`: a click counts for its row's and its column's numbers of clicks to minus this power;
# * `rarity`: what is added to that power for a query's columns, and `fame` for the scored ones;
# * `shrinkage`, in mean eigenvalues; `boost`, a further weight on the basis; and its `rank`;
# * `unpull`: 1 makes up for the pull of a cell's own 0 on its score, and 0 does not;
# * `popularity`: the weight of a list of the bestsellers;
# * `span`: a click fades by a factor of e when its row has made so many more;
# * `trend`: the power of a column's recent share of its clicks, over `trend_span` seconds;
# * `fashion`: a further such power, for rows that are new or have clicked lately;
# * `habit`: the weight of a row's own count of a column, when repeats are listed. That count fades
#   over the span by the power `fading`.

usual_recipe <- list(
  balance = 0.35, rarity = 0, fame = -0.05, shrinkage = 4, boost = 0, rank = 128, unpull = 0,
  popularity = 1e-3, span = Inf, trend = 0, trend_span = Inf, fashion = 0, habit = 0, fading = 0,
  unit = 1
)

# The merged clicks of `data`, in the order of their columns.
click_graph <- function(data, balance, usual) {
  slots <- cell_slots(data)$index
  sorted <- order(slots[[2]], slots[[1]])
  counts <- pluck(data$axes, "counts")
  graph <- list(
    p = c(0L, cumsum(as.integer(counts[[2]]))), i = slots[[1]][sorted] - 1L,
    x = click_confidence(data$value[sorted], usual),
    row_weights = counts[[1]]^(-2 * balance), column_scales = counts[[2]]^-balance
  )
  squares <- graph$x^2 * graph$row_weights[graph$i + 1L]
  c(graph, list(diagonal = diff(c(0, cumsum(squares))[graph$p + 1L]) * graph$column_scales^2))
}

# A few more vectors than are wanted make the last ones right.
click_basis <- function(graph, rank, control, start) {
  size <- length(graph$column_scales)
  warm <- NROW(start) >= rank
  plan <- list(
    rank = min(size, length(graph$row_weights), if (warm) rank else ceiling(1.1 * rank) + 4),
    start = start %||% matrix(0, 0, size), passes = if (warm) 2 else 3
  )
  basis <- cpp_click_basis(graph, plan, control)
  # Directions that the clicks do not span hold only rounding errors.
  kept <- seq_len(min(rank, sum(basis$values > 1e-6 * basis$values[1])))
  list(
    vectors = if (length(kept) < plan$rank) basis$vectors[kept, , drop = FALSE] else basis$vectors,
    values = basis$values[kept],
    mean_value = sum(graph$diagonal) / min(size, length(graph$row_weights))
  )
}

# The weights of the `hops`, and of each direction: in `whole`, and `beyond` what the hops give it.
click_filter <- function(basis, recipe) {
  values <- basis$values
  noise <- recipe$shrinkage * basis$mean_value
  shrunk <- function(l) l / (l + noise)
  used <- seq_along(values) <= recipe$rank
  # A curve that bends too early for a cubic is left to the basis, with a line for the rest.
  hops <- if (noise > values[1] / 10) {
    points <- (1 + cos(pi * (1:16 - 0.5) / 16)) / 2
    qr.solve(outer(points, 1:3, `^`), shrunk(values[1] * points)) / values[1]^(1:3)
  } else {
    1 / (min(values[used]) + noise)
  }
  whole <- (shrunk(values) + recipe$boost * shrunk(values[1])) * used
  list(
    hops = hops, whole = whole,
    beyond = (whole - drop(outer(values, seq_along(hops), `^`) %*% hops)) * used
  )
}

# What each column's click gives that column itself. `squares` is that of the basis, for the filter.
own_weights <- function(graph, filter, squares) pmax(squares + filter$hops[1] * graph$diagonal, 0)

# What multiplies each column's scores. `trends` are their recent shares.
column_lifts <- function(counts, own, trends, recipe) {
  recipe$unit * counts^(recipe$balance + recipe$fame) * trends^recipe$trend /
    (1 - recipe$unpull * pmin(own, 0.9))
}

column_bases <- function(counts, trends, recipe) {
  recipe$unit * recipe$popularity * proportions(counts) * trends^recipe$trend
}

# Each column's share of recent clicks among its own, over that of all. One click more of each kind
# keeps a rare column near 1.
column_trends <- function(data, span) {
  events <- data$events
  if (is.null(events) || !is.finite(span)) {
    return(rep(1, used_sizes(data)[2]))
  }
  recent <- exp(pmin(events$time - present_time(events$time), 0) / span)
  recent[is.na(recent)] <- 0
  sums <- rowsum(cbind(recent, 1), axis_slots(data$axes[[2]], events$index[[2]]))
  unname((sums[, 1] + 1) / (sums[, 2] * mean(recent) + 1))
}

# The rows' queries, with a last one for an unseen row. `columns` has the `counts` and the `trends`
# of the graph's columns, and the date `since` which a click is recent. `usual` is the count that
# adds a confidence of 1.
click_queries <- function(data, columns, recipe, usual) {
  slots <- cell_slots(data)$index
  sorted <- order(slots[[1]], -(data$time %||% slots[[2]]))
  sorted <- sorted[slots[[2]][sorted] <= length(columns$counts)]
  rows <- slots[[1]][sorted]
  cols <- slots[[2]][sorted]
  lines <- used_sizes(data)[1] + 1
  later <- later_clicks(rows, data$time[sorted])
  # An old click keeps a little weight, so that a list never rests on one basket alone.
  weights <- click_confidence(data$value[sorted], usual) * (0.98 * exp(-later / recipe$span) + 0.02)
  starts <- c(0L, cumsum(tabulate(rows, lines)))
  sizes <- diff(c(0, cumsum(weights))[starts + 1L])
  habits <- data$value[sorted] / usual * (1 + later / 20)^-recipe$fading * columns$trends[cols]^(
    recipe$trend / 2
  )
  latest <- !duplicated(rows)
  away <- rows[latest][which(data$time[sorted][latest] <= columns$since)]
  list(
    current = replace(rep(1, lines), away, 0), p = starts, i = cols - 1L,
    x = weights * columns$counts[cols]^-(recipe$balance + recipe$rarity),
    habits = habits, repeats = recipe$unit * recipe$habit * habits,
    sizes = replace(sizes, sizes == 0, 1)
  )
}

# For clicks that are sorted by row and from the latest: how many of its row's came after each.
later_clicks <- function(rows, times) {
  if (is.null(times) || length(rows) == 0) {
    return(double(length(rows)))
  }
  times[is.na(times)] <- -Inf
  places <- seq_along(rows)
  new_row <- c(TRUE, diff(rows) != 0)
  new_time <- new_row | c(TRUE, times[-1] != times[-length(times)])
  cummax(places * new_time) - cummax(places * new_row)
}

# For each column and each of the `filters`, the filtered sum of its squares in the basis.
filtered_squares <- function(basis, filters, control) {
  columns <- seq_len(ncol(basis$vectors))
  parts <- list(u = basis$vectors, v = basis$vectors, filters = filters)
  cpp_filtered_products(parts, cells_of(columns, columns), control)
}

# Few clicks on either side make a score uncertain.
line_doubts <- function(counts) 1 / (counts + 1)

neighbour_posterior <- function(data, graph, basis, recipe, usual, control) {
  counts <- data$axes[[2]]$counts
  columns <- list(counts = counts, trends = column_trends(data, recipe$trend_span))
  if (recipe$fashion > 0) columns$since <- dividing_date(data$events$time, 0.1)
  filter <- click_filter(basis, recipe)
  own <- own_weights(graph, filter, drop(filtered_squares(basis, cbind(filter$beyond), control)))
  lifts <- column_lifts(counts, own, columns$trends, recipe)
  queries <- click_queries(data, columns, recipe, usual)
  u <- cpp_query_factors(queries, basis$vectors, control)
  u[, ncol(u)] <- rowMeans(u)
  model <- list(
    graph = graph, hops = filter$hops, kept = shares_of(filter$beyond, filter$whole), lifts = lifts,
    bases = c(column_bases(counts, columns$trends, recipe), 0),
    column_doubts = line_doubts(c(counts, 0)),
    fashions = if (recipe$fashion > 0) c(columns$trends^recipe$fashion, 1),
    whole = filter$whole, own = own, columns = columns, recipe = recipe, usual = usual
  )
  v <- cbind(basis$vectors * outer(filter$whole, lifts), 0)
  list(
    draws = 1L, modes = list(list(factors = u), list(factors = v)),
    neighbours = with_queries(model, queries)
  )
}

with_queries <- function(model, queries) {
  replace(model, c("queries", "sizes", "current", "row_doubts"), list(
    queries[c("p", "i", "x", "repeats")], queries$sizes, queries$current,
    line_doubts(diff(queries$p))
  ))
}
