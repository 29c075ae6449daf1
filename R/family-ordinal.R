# The response is the number of a level, and the parameters are the thresholds between the levels.

read_levels <- function(y, name, weights, locate) {
  if (is.character(y) && !is_mostly_numbers(y)) refuse_unordered(name, "labels with no order")
  if (!is.factor(y)) y <- as.ordered(response_numbers(y, name, locate))
  check_level_count(nlevels(y), name)
  levels <- level_order(y, name)
  list(y = match(levels(y), levels)[as.integer(y)], weights = weights, levels = levels)
}

# A factor's levels from the lowest up. factor() sorts labels as text unless it is told otherwise,
# so that order is no sign of what was meant.
level_order <- function(y, name) {
  labels <- levels(y)
  numbers <- parse_numbers(labels)
  sorted <- is_alphabetical(attr(y, "declared") %||% labels)
  if (!anyNA(numbers) && (sorted || !is.ordered(y))) {
    return(labels[order(numbers)])
  }
  if (is.ordered(y)) {
    return(labels)
  }
  if (sorted && !is_rising(leading_numbers(labels))) {
    refuse_unordered(name, paste("levels whose order is only alphabetical:", listed(labels)))
  }
  note("{.field {name}} is taken in the order {listed(labels)}.")
  labels
}

refuse_unordered <- function(name, what) {
  abort(
    "{.field {name}} holds {what}.",
    "Give their order: {.code factor(x, levels = c(\"low\", \"high\"), ordered = TRUE)}."
  )
}

# The factor may have been made in another locale.
is_alphabetical <- function(labels) {
  labels <- utf8::utf8_encode(labels[!is.na(labels)], utf8 = TRUE)
  by_bytes <- function(text) !is.unsorted(order(text, method = "radix"))
  !is.unsorted(labels) || by_bytes(labels) || by_bytes(tolower(labels))
}

# The first number in each label, as in "2 - fair", "stage 3" and "(-Inf,0]".
leading_numbers <- function(labels) {
  pattern <- "^.*?((?<![[:alnum:]])-)?(Inf\\b|[0-9]+(\\.[0-9]+)?).*$"
  parse_numbers(sub(pattern, "\\1\\2", labels, perl = TRUE, useBytes = TRUE))
}

is_rising <- function(numbers) isFALSE(is.unsorted(numbers, strictly = TRUE))

# Labels that are rising numbers are their own values.
label_values <- function(labels) {
  numbers <- parse_numbers(labels)
  if (is_rising(numbers) && all(is.finite(numbers))) numbers else as.double(seq_along(labels))
}

ordered_levels <- function(labels, name) {
  if (is.null(labels)) {
    return(list(labels = NULL))
  }
  if (!anyNA(parse_numbers(as.character(labels)))) labels <- as.factor(labels)
  labels <- read_levels(labels, name, NULL, row_text)$levels
  list(labels = labels, values = label_values(labels))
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

# What differs when the levels stand for these `values`.
valued_ordinal <- function(values) {
  list(
    values = values,
    draw = function(eta, par, response) values[families$ordinal$draw(eta, par)],
    mean = function(eta, par) value_at(eta, par, list(values = values))
  )
}

ordinal_law <- function() {
  level_law(
    observer = function(fit, slots) {
      thresholds <- cell_thresholds(fit$posterior, slots)
      function(eta, sigma) fit$data$outcomes$values[families$ordinal$draw(eta, thresholds)]
    },
    chances = function(fit, slots) {
      tails <- level_tails(fit$posterior, slots, present_control(fit))
      `colnames<-`(level_chances(tails), fit$data$outcomes$labels)
    },
    traced = function(nuisance, family, outcomes) {
      gaps <- sprintf("log_gap[%d]", seq_len(length(outcomes$values) - 2))
      stats::setNames(as.list(as.data.frame(nuisance)), c(gaps, "spread_variance", "gap_variance"))
    },
    sentence = function(fit) {
      labels <- fit$data$outcomes$labels
      paste0("The ordinal family has ", length(labels), " levels: ", listed(labels), ".")
    }
  )
}

families$ordinal <- c(finite_divergences(log_level_chances), list(
  family = "ordinal", link = "logit", core = "ordinal", title = "Ordinal",
  absorbs_intercept = TRUE,
  read = read_levels,
  levels = ordered_levels,
  law = ordinal_law,
  given = function(learnt) valued_ordinal(label_values(learnt$levels)),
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
  natural = function(nuisance, learnt) {
    thresholds <- matrixStats::rowCumsums(cbind(-nuisance[, 1], exp(nuisance[, -1, drop = FALSE])))
    names <- paste(utils::head(learnt$levels, -1), learnt$levels[-1], sep = "|")
    stats::setNames(lapply(seq_along(names), function(k) thresholds[, k]), names)
  },
  nuisance_from_thresholds = function(thresholds) c(-thresholds[1], log(diff(thresholds))),
  # The derivative of each threshold, by row, in each of the learnt parameters.
  threshold_slopes = function(nuisance) {
    outer(seq_along(nuisance), seq_along(nuisance), `>=`) *
      rep(c(-1, exp(nuisance[-1])), each = length(nuisance))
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
