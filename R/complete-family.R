# Completion under a family that is not Gaussian. The core then sees a Gaussian site at each cell
# (src/models/completion/sites.h), and the family works on the standardised values, or on the
# numbers of its levels.

# Settings have no `family` if it is Gaussian. `given` has the arguments that the call set.
with_completion_family <- function(settings, family, given) {
  if (identical(family, "implicit")) {
    return(click_settings(settings, given))
  }
  family <- check_family(family)
  entry <- find_family(family)
  if (!is.null(entry$has_noise)) {
    return(settings)
  }
  if (is.null(entry$levels)) {
    ask(entry, "units", paste("form for completion with the", entry$link, "link"))
  }
  refuse_settings(entry$family, c(
    "a given sigma" = !is.null(settings$sigma),
    "a noise that is not shared" = !identical(given$noise %||% "shared", "shared"),
    "scale = TRUE" = !is.null(entry$levels) && isTRUE(given$scale)
  ))
  settings$scale <- settings$scale && is.null(entry$levels)
  replace(settings, c("family", "noise"), list(family, "shared"))
}

refuse_settings <- function(family, refused) {
  if (any(refused)) {
    abort("Completion with the {family} family does not take {names(which(refused))[1]}.")
  }
}

family_name <- function(settings) {
  if (isTRUE(settings$implicit)) "implicit" else settings$family$family %||% "gaussian"
}

# A logistic term is a mixture of normals only when it is raised to a whole power.
check_exact_sampler <- function(data, settings) {
  if (is.null(data$levels)) {
    return(invisible())
  }
  powers <- if (is.numeric(settings$alpha)) settings$alpha * (data$frequency %||% 1) else 0.5
  if (any(abs(powers - round(powers)) > 1e-9 | powers < 0.5)) {
    abort(
      "This sampler is exact only if {.arg alpha} times each weight is whole.",
      "Use {.code alpha = 1} and whole weights, or {.code method = \"vb\"}."
    )
  }
}

# The `centre` and the `scale` of some values, by the family's own measure.
family_units <- function(values, settings) {
  measure <- find_family(settings$family)$units
  if (is.null(measure)) {
    return(list(centre = 0, scale = 1))
  }
  units <- measure(values)
  if (settings$offsets) units else list(centre = 0, scale = hypotenuse(units$centre, units$scale))
}

with_learnt_family <- function(settings, data, units) {
  entry <- if (!is.null(settings$family)) find_family(settings$family)
  if (is.null(entry[["learnt"]])) {
    return(settings)
  }
  cells <- cell_sample(data, repeated_cells(data))
  values <- (level_numbers(cells$value, data$levels) - units$centre) / units$scale
  settings$family$learnt <- if (is.null(entry$learnt_by_cells)) {
    entry$learnt(values, 0, rep(1, length(values)), list(levels = data$levels$labels))
  } else {
    entry$learnt_by_cells(values, if (settings$scale) cells$col)
  }
  settings
}

# The first start is the nearest to Gaussian noise, which the signal resembles until it is fitted.
core_response <- function(family, own = NULL) {
  if (is.null(family)) {
    return(NULL)
  }
  learnt <- family$learnt
  prior <- learnt$prior %||% list(mean = double(), sd = double())
  if (is.null(learnt$levels)) {
    return(c(
      core_likelihood(family), list(own = c(own %||% learnt$starts[[1]], double()), prior = prior)
    ))
  }
  list(
    name = "logit", parameters = list(), levels = length(learnt$levels), prior = prior,
    own = own %||% c(learnt$starts[[1]], threshold_variances)
  )
}

# To start from: of the rows' log spreads, and of the columns' log gaps.
threshold_variances <- c(0.1, 0.1)

# Moves what the core learnt of the `observations` into the posterior, as means over the draws.
with_observations <- function(posterior, observations) {
  if (length(observations$own) > 0) posterior$own <- list(mean = rowMeans(observations$own))
  for (side in intersect(c("rows", "cols"), names(observations))) {
    posterior[[side]]$own <- mean_of_draws(observations[[side]], posterior$draws)
  }
  posterior
}

mean_of_draws <- function(values, draws) {
  size <- nrow(values) / draws
  unname(rowsum(values, rep(seq_len(size), draws))) / draws
}

# The core's noise level was the sites', which judged the components. A fit reports the family's.
with_family_noise <- function(result, data, settings) {
  if (is.null(settings$family)) {
    return(result)
  }
  posterior <- result$posterior
  natural <- function(own) {
    if (is.null(data$levels)) find_family(settings$family)$natural(own, settings$family$learnt)
  }
  sampled <- !is.null(result$variables)
  result$posterior$new_rows$site_sigma <- posterior$noise$sigma
  result$posterior$noise <- c(
    if (is.null(data$levels)) natural(t(posterior$own$mean))["sigma"],
    if (sampled) {
      list(draws = natural(t(result$observations$own))$sigma %||% double(posterior$draws))
    },
    list()
  )
  result$trace$sigma <- NULL
  if (sampled) {
    traced <- natural(result$own_trace) %||% as.list(as.data.frame(result$own_trace))
    if (!is.null(data$levels)) names(traced) <- utils::head(
      threshold_names(data$levels), length(traced)
    )
    if (!is.null(traced$sigma)) traced$sigma <- traced$sigma * posterior$scale
    result$trace[names(traced)] <- traced
    result$variables <- c(names(traced), setdiff(result$variables, "sigma"))
  }
  result
}

threshold_names <- function(levels) {
  c(sprintf("log_gap[%d]", seq_len(length(levels$values) - 2)), "spread_variance", "gap_variance")
}

# A site that bounds the loss curves more than the loss does, so its covariances are too small by
# the ratio of the two.
site_excess <- function(fit, control) {
  cells <- cell_sample(fit$data)
  slots <- full_slots(fit$data, cells)
  units <- cell_units(fit$posterior, slots$col)
  moments <- cell_moments(fit$posterior, slots, control)
  loss <- core_response(fit$settings$family, fit$posterior$own$mean)
  values <- (cells$value - units$centre) / units$scale
  curvature <- function(loss) {
    mean(cpp_expected_losses(loss, values, moments, control)[, 3] * (cells$frequency %||% 1))
  }
  1 / max(curvature(loss) / curvature(c(loss, site = TRUE)), 0.25)
}

# A line with few cells owes its covariance to the prior, and is widened less.
widened_side <- function(side, counts, excess) {
  counts <- c(counts, double(ncol(side$covariance) - length(counts)))
  factors <- 1 + (excess - 1) * counts / (counts + nrow(side$factors) + 1)
  side$covariance <- side$covariance * rep(factors, each = nrow(side$covariance))
  side
}

with_true_curvature <- function(fit, control) {
  if (is.null(family_of(fit)$robustness) || fit$method == "gibbs") {
    return(fit)
  }
  excess <- fit$posterior$new_rows$site_excess <- site_excess(fit, control)
  fit$posterior[c("rows", "cols")] <- Map(
    widened_side, fit$posterior[c("rows", "cols")], pluck(fit$data$axes, "counts"), excess
  )
  fit
}
