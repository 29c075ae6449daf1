# Laws whose noise grows with the mean: a cell's variance is `linear` times its mean, plus
# `quadratic` times the mean's square.
#
# A `tail` has the `quantile`, `cdf` and `log_density` of a new value, given the `mean`, the
# `relative_variance` of that mean, and the `quadratic`, and it has its own `linear`.

# A Poisson count whose mean is gamma, to match the two moments.
count_size <- function(cells) {
  1 / (cells$quadratic + (1 + cells$quadratic) * cells$relative_variance)
}

# qnbinom() may step through millions of counts. Among those, a gamma of the same two moments is
# right to about one.
count_quantile <- function(p, size, mean) {
  is_large <- is.finite(mean) & mean > 1e5
  counts <- stats::qnbinom(p, size, mu = replace(mean, is_large, 0))
  if (!any(is_large)) {
    return(counts)
  }
  shape <- 1 / (1 / size + 1 / mean)
  replace(counts, is_large, round(mean * stats::qgamma(p, shape, shape))[is_large])
}

count_tail <- list(
  linear = 1,
  quantile = function(p, cells) count_quantile(p, count_size(cells), cells$mean),
  cdf = function(y, cells) stats::pnbinom(y, count_size(cells), mu = cells$mean),
  # It holds for fractions too.
  log_density = function(y, cells) {
    size <- pmin(count_size(cells), 1e8)
    mean <- pmax(cells$mean, .Machine$double.xmin)
    y * log(mean / (size + mean)) - size * log1p(mean / size) - log(y + size) - lbeta(size, y + 1)
  }
)

# `moments(fit, slots)` gives the `mean` and its `relative_variance`, and `quadratic(fit, mean)`
# that term.
growing_law <- function(tail, quadratic, moments, ...) {
  cells_of_fit <- function(fit, slots) {
    cells <- moments(fit, slots)
    at <- function(mean) quadratic(fit, mean)
    c(cells, list(quadratic = at(cells$mean), quadratic_at = at))
  }
  below <- function(value, cells) {
    tail$cdf(if (tail$linear > 0) ceiling(value) - 1 else value, cells)
  }
  law <- new_law(
    prediction = function(fit, slots, level) {
      growing_prediction(tail, cells_of_fit(fit, slots), level)
    },
    at_least = function(fit, slots, value) 1 - below(value, cells_of_fit(fit, slots)),
    scores = function(fit, slots, values) {
      cells <- cells_of_fit(fit, slots)
      list(
        mean = cells$mean, log_score = tail$log_density(values, cells),
        below = below(values, cells), upto = tail$cdf(values, cells)
      )
    },
    parameters = function(fit, slots) family_parameters(fit)
  )
  utils::modifyList(law, list(...))
}

growing_noise <- function(tail, cells) {
  cells$mean * (tail$linear + cells$quadratic * cells$mean * (1 + cells$relative_variance))
}

growing_prediction <- function(tail, cells, level) {
  sd <- sqrt(cells$mean^2 * cells$relative_variance + growing_noise(tail, cells))
  ends <- lapply((1 + c(-level, level)) / 2, tail$quantile, cells)
  interval_frame(cells$mean, sd, ends[[1]], ends[[2]])
}

# ---- The predictor is the mean's logarithm, as in a completion.

# A forecast's variance grows without end, and its exact mean would come to rest on the wildest
# draws. So no more of that variance raises it than the past has shown.
log_normal_moments <- function(fit, slots) {
  moments <- cell_moments(fit$posterior, slots, present_control(fit))
  lifts <- moments[, 2]
  ahead <- is_ahead(fit$posterior, slots)
  if (any(ahead)) {
    lifts[ahead] <- pmin(lifts[ahead], stats::var(fit$posterior$order$values), na.rm = TRUE)
  }
  list(
    mean = exp(moments[, 1] + lifts / 2), relative_variance = expm1(moments[, 2]),
    log_centre = moments[, 1], log_variance = moments[, 2]
  )
}

log_count_law <- function(quadratic, ...) {
  growing_law(
    log_normal_tail, quadratic, log_normal_moments,
    is_linear = FALSE, level_variance = 100,
    # A table's margins nearly always differ, and a few levels or low counts could not show by how
    # much. So their logarithms are expected to differ by about 1, and are never shrunk to nothing.
    offset_prior = function(values) {
      list(rate = 0.5, level = typical_log_mean(values, double(length(values)), 1)$centre)
    },
    check_values = function(check, values) check(values >= 0, "a count, at least 0"),
    means = function(fit, slots) log_normal_moments(fit, slots)$mean,
    at_predictor = function(fit, slots, eta) exp(eta),
    first_predictor = function(values) log(values + 0.5),
    typical = function(fit, slots) round(response_means(fit, slots)),
    credible = function(fit, slots, level) {
      cells <- log_normal_moments(fit, slots)
      link <- linear_credible(fit, slots, level)
      se <- cells$mean * sqrt(cells$relative_variance)
      interval_frame(cells$mean, se, exp(link$lwr), exp(link$upr))
    },
    observer = function(fit, slots) {
      function(eta, sigma) {
        size <- pmin(1 / quadratic(fit, exp(eta)), 1e12)
        families$poisson$draw(eta + log(stats::rgamma(length(eta), size) / size))
      }
    },
    # Half a count keeps the logarithm of a zero finite.
    sites = function(fit, slots, values) {
      list(value = log(values + 0.5), variance = 1 / (values + 0.5) + quadratic(fit, values + 0.5))
    }, ...
  )
}

# ---- The predictor is the mean itself, as in an NMF (src/models/intensity/noise.h).

# The entry for a `family` with the identity link. It draws and measures as the entry `like` does,
# whose parameter is `nuisance(quadratic)`. Where the `quadratic` is learnt, it is the start.
intensity_family <- function(family, title, like, tail, quadratic, ..., learnt = FALSE,
                             nuisance = NULL) {
  shared <- like[intersect(c("draw", "natural", "kl", "log_affinity"), names(like))]
  c(shared, list(
    family = family, link = "identity", title = title,
    noise_terms = list(linear = tail$linear, quadratic = quadratic, learnt = learnt),
    nuisance = nuisance,
    law = function() intensity_law(tail, title, learnt, ...)
  ))
}

log_means <- function(means) log(pmax(means, .Machine$double.xmin))

intensity_law <- function(tail, title, learnt, ...) {
  moments <- function(fit, slots) {
    credible <- linear_credible(fit, slots, 0.5)
    relative <- ifelse(credible$fit > 0, (credible$se / credible$fit)^2, 0)
    list(mean = credible$fit, relative_variance = relative)
  }
  growing_law(
    tail, function(fit, mean) fit$posterior$quadratic, moments,
    credible = linear_credible,
    family_predictor = log_means,
    observer = function(fit, slots) {
      function(eta, sigma) family_of(fit)$draw(log_means(eta), family_parameters(fit), list())
    },
    sites = function(fit, slots, values) {
      moments <- cell_moments(fit$posterior, slots, fit$control)
      squares <- moments[, 1]^2 + moments[, 2]
      list(
        value = inner_values(fit, slots, values),
        variance = moments[, 1] * tail$linear + fit$posterior$quadratic * squares
      )
    },
    sentence = function(fit) {
      size <- if (learnt) paste(", of size", number_text(1 / fit$posterior$quadratic))
      paste0("The noise is ", title, size, ".")
    }, ...
  )
}
