# Quick looks along a mode: are neighbouring lines alike, and do they have seasons?

# About `most` cells in whole fibres along mode k, or in a stretch of each if they are few and long.
some_fibres <- function(data, k, times, most) {
  share <- most / data$count
  if (share >= 1) {
    return(data[c("index", "value")])
  }
  sizes <- axis_sizes(data)
  other <- which.max(replace(sizes, k, 0))
  lines <- min(sizes[other], max(4, ceiling(share * sizes[other])))
  is_kept <- replace(logical(sizes[other]), evenly(sizes[other], lines), TRUE)
  cells <- cells_at(data[c("index", "value")], which(is_kept[data$index[[other]]]))
  stretch <- max(400, 2 * most / max(cell_count(cells), 1) * sizes[k])
  cells_at(cells, rank(-times)[cells$index[[k]]] <= stretch)
}

# Each cell's `fibre`, `line` and `value`, and its `score`: its rank in its fibre, about 0. They are
# in order within each fibre.
fibre_scores <- function(cells, k, times) {
  keys <- fibre_keys(cells, k)
  fibre <- match(keys, unique(keys))
  sorted <- order(fibre, cells$value)
  fibre <- fibre[sorted]
  counts <- tabulate(fibre)
  runs <- cumsum(c(TRUE, diff(fibre) != 0 | diff(cells$value[sorted]) != 0))
  ranks <- (rowsum(sequence(counts), runs, reorder = FALSE) / tabulate(runs))[runs]
  line <- cells$index[[k]][sorted]
  in_time <- order(fibre, times[line])
  list(
    fibre = fibre, line = line[in_time], value = cells$value[sorted[in_time]],
    score = ((ranks - 0.5) / counts[fibre] - 0.5)[in_time]
  )
}

# The rank correlation `rho` of each cell with the next in its fibre, and its `z` against lines in a
# random order. Fibres may share their lines' effects, so the lines are what is counted. The
# `gap` is their mean difference, as a share of the values' spread, and the `trend` is the size of
# the rank correlation with time.
neighbour_likeness <- function(data, k, times) {
  cells <- some_fibres(data, k, times, 4000)
  if (cell_count(cells) < 10) {
    return(c(rho = 0, z = 0, gap = Inf, trend = 0))
  }
  own <- fibre_scores(cells, k, times)
  first <- which(diff(own$fibre) == 0 & diff(own$line) != 0)
  counts <- tabulate(own$fibre)
  variances <- (c(rowsum(own$score^2, own$fibre)) / counts)[own$fibre[first]]
  # A fibre's scores add up to 0, which makes any two of them unlike.
  products <- own$score[first] * own$score[first + 1] + variances / (counts[own$fibre[first]] - 1)
  steps <- (sequence(counts) - 0.5) / counts[own$fibre] - 0.5
  by_line <- rowsum(products, own$line[first])
  c(
    rho = sum(products) / (sum(variances) + 1e-9), z = sum(by_line) / sqrt(sum(by_line^2) + 1e-9),
    gap = sum(abs(diff(own$value))[first]) / positive_scale(
      length(first) * mean(abs(own$value - mean(own$value)))
    ),
    trend = abs(sum(own$score * steps)) / sqrt(sum(own$score^2) * sum(steps^2) + 1e-9)
  )
}

# A day, a week and a year.
calendar_seconds <- 86400 * c(1, 7, 365.25)

# Up to two, in ticks: from the calendar or a series's frequency, and else from the data.
season_periods <- function(data, k, order) {
  known <- switch(order$kind, dates = calendar_seconds, series = order$frequency) / order$step
  span <- max(ticks_of(order))
  periods <- known[known > 1.9 * order$usual & known < span / 1.2]
  if (length(periods) < 2) {
    found <- found_period(data, k, order)
    if (all(abs(found / periods - round(found / periods)) > 0.1)) periods <- c(periods, found)
  }
  whole <- abs(periods - round(periods)) < 0.02 * periods & periods < 30
  c(ifelse(whole, round(periods), periods), 0, 0)[1:2]
}

# The first lag at which the variogram dips nearly as deep as it ever does, if that is deep.
found_period <- function(data, k, order) {
  dips <- variogram_dips(some_fibres(data, k, order$times, 2e4), k, order)
  if (max(dips) > least_dip) which(dips >= 0.8 * max(dips))[1]
}

least_dip <- 0.25

# Is there a deeper dip than in any of 30 shuffles of the lines?
has_season <- function(data, k, order) {
  cells <- some_fibres(data, k, order$times, 4000)
  deepest <- max(variogram_dips(cells, k, order))
  lines <- unique(cells$index[[k]])
  is_rival <- function(turn) {
    order$times[lines] <- order$times[lines][sample.int(length(lines))]
    max(variogram_dips(cells, k, order)) >= deepest
  }
  deepest > least_dip && with_own_seed(1, is.null(Find(is_rival, 1:30)))
}

# At each lag, the share by which a least of the variogram lies below its highest before. A
# random walk dips by chance, so it must fit three times and dip again at its double.
variogram_dips <- function(cells, k, order) {
  if (!order$even || cell_count(cells) < 12 || max(ticks_of(order)) < 12) {
    return(0)
  }
  gaps <- variogram(cells, k, ticks_of(order))
  dips <- 1 - gaps / cummax(gaps)
  lags <- seq_len((length(gaps) + 1) %/% 3)[-1]
  again <- pmax(dips[2 * lags - 1], dips[2 * lags], dips[2 * lags + 1])
  c(0, pmin(dips[lags], 2 * again) * (gaps[lags] <= pmin(gaps[lags - 1], gaps[lags + 1])))
}

# The mean squared difference at each lag, of fibres that have lost their straight lines.
variogram <- function(cells, k, ticks) {
  keys <- fibre_keys(cells, k)
  at <- ticks[cells$index[[k]]]
  at <- cbind(at - min(at) + 1, match(keys, unique(keys)))
  size <- max(at[, 1])
  kept <- at[, 2] <= max(1, 2e5 %/% size)
  values <- replace(
    matrix(NA_real_, size, max(at[kept, 2])), at[kept, , drop = FALSE], cells$value[kept]
  )
  centred <- function(x) sweep(x, 2, colMeans(x, na.rm = TRUE))
  time <- centred(row(values) + 0 * values)
  values <- centred(values / positive_scale(max(abs(cells$value))))
  values <- values - sweep(time, 2, colSums(time * values, TRUE) / (colSums(time^2, TRUE) + 1), `*`)
  values <- sweep(values, 2, sqrt(colMeans(values^2, na.rm = TRUE)) + 1e-9, `/`)
  padding <- matrix(0, stats::nextn(2 * size) - size, ncol(values))
  spectrum <- function(x) stats::mvfft(rbind(replace(x, is.na(x), 0), padding))
  seen <- spectrum(1 - is.na(values))
  lagged <- function(products) Re(stats::fft(rowSums(products)))[seq_len(size)[-1]]
  pairs <- lagged(Mod(seen)^2) / nrow(seen)
  squares <- lagged(2 * Re(spectrum(values^2) * Conj(seen)) - 2 * Mod(spectrum(values))^2)
  # A lag with few pairs is taken to be like any other.
  (squares / nrow(seen) + 20) / (pairs + 10)
}
