# The response is the number of a level, and the parameters are the thresholds between the levels.

read_levels <- function(y, name, weights, locate) {
  if (is.character(y) && !is_mostly_numbers(y)) {
    abort(
      "{.field {name}} holds labels with no order.",
      "Give them one: {.code factor(x, levels = c(\"low\", \"high\"), ordered = TRUE)}."
    )
  }
  if (!is.factor(y)) y <- as.ordered(response_numbers(y, name, locate))
  check_level_count(nlevels(y), name)
  if (!is.ordered(y)) note("{.field {name}} is taken in the order {listed(levels(y))}.")
  list(y = as.integer(y), weights = weights, levels = levels(y))
}

# Labels that are rising numbers are their own values.
ordered_levels <- function(labels, name) {
  if (is.null(labels)) {
    return(list(labels = NULL))
  }
  numbers <- parse_numbers(as.character(labels))
  if (!anyNA(numbers) && !is.ordered(labels)) labels <- ordered(labels, labels[order(numbers)])
  labels <- read_levels(labels, name, NULL, row_text)$levels
  numbers <- parse_numbers(labels)
  rising <- isFALSE(is.unsorted(numbers, strictly = TRUE))
  list(labels = labels, values = if (rising) numbers else as.double(seq_along(labels)))
}

check_level_count <- function(count, name) {
  if (count < 2 || count > 100) {
    abort("{.field {name}} has {count} level{?s}. The ordinal family takes from 2 to 100.")
  }
}

# Those of a model with no covariates. Half a case keeps a level with no weight from closing.
marginal_thresholds <- function(y, weights, count = max(y, 2)) {
  totals <- tapply(weights, factor(y, seq_len(count)), sum, default = 0) + min(0.5, weights)
  unname(stats::qlogis(cumsum(totals)[-count] / sum(totals)))
}

# Of the level between two thresholds, which may be infinite.
log_level_chance <- function(lower, upper, eta) {
  stats::plogis(upper - eta, log.p = TRUE) + stats::plogis(eta - lower, log.p = TRUE) +
    log(-expm1(lower - upper))
}

log_level_chances <- function(eta, par) Map(log_level_chance, c(-Inf, par), c(par, Inf), list(eta))

log_ordinal_density <- function(y, eta, par) {
  ends <- list(-Inf, Inf)
  y <- rep_len(y, length(eta))
  for (k in seq_along(par)) {
    ends <- list(ifelse(y == k + 1, par[[k]], ends[[1]]), ifelse(y == k, par[[k]], ends[[2]]))
  }
  log_level_chance(ends[[1]], ends[[2]], eta)
}

# A level's number is 1, and a `step` for each threshold that it passes.
level_number <- function(par, step) Reduce(function(total, at) total + step(at), par, 1)

families$ordinal <- c(finite_divergences(log_level_chances), list(
  family = "ordinal", link = "logit", core = "ordinal", title = "Ordinal",
  absorbs_intercept = TRUE,
  read = read_levels,
  levels = ordered_levels,
  typical = function(y, offset, weights, ...) {
    centre <- -marginal_thresholds(y, weights)[1] - sum(weights * offset) / sum(weights)
    list(centre = centre, spread = 1, cases = sum(weights))
  },
  learnt = function(y, offset, weights, response) {
    levels <- response$levels
    gaps <- log(diff(marginal_thresholds(y, weights, length(levels))))
    names(gaps) <- sprintf("log_gap[%d]", seq_along(gaps))
    list(
      levels = levels, parameters = list(levels = length(levels)),
      prior = list(mean = gaps, sd = rep(2, length(gaps))), starts = list(gaps)
    )
  },
  natural = function(own, learnt) {
    thresholds <- matrixStats::rowCumsums(cbind(-own[, 1], exp(own[, -1, drop = FALSE])))
    names <- paste(utils::head(learnt$levels, -1), learnt$levels[-1], sep = "|")
    stats::setNames(lapply(seq_along(names), function(k) thresholds[, k]), names)
  },
  log_density = function(y, eta, par, response) {
    (response$weights %||% 1) * log_ordinal_density(y, eta, par)
  },
  draw = function(eta, par, response) {
    latent <- eta + stats::rlogis(length(eta))
    level_number(par, function(threshold) latent > threshold)
  },
  mean = function(eta, par) level_number(par, function(threshold) stats::plogis(eta - threshold)),
  probabilities = function(eta, par) lapply(log_level_chances(eta, par), exp),
  deviance = function(y, mu, eta, par) -2 * log_ordinal_density(y, eta, par)
))
