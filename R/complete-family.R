# Completion under a family that is not Gaussian. The core then sees a Gaussian site at each cell
# (src/models/completion/sites.h), and the family works on the standardised values.

# Settings have no `family` if it is Gaussian.
with_completion_family <- function(settings, family, method, noise) {
  family <- check_family(family)
  entry <- find_family(family)
  if (!is.null(entry$has_noise)) {
    return(settings)
  }
  ask(entry, "units", "form for completion")
  refuse <- function(what) abort("Completion with the {entry$family} family does not take {what}.")
  if (method != "vb") refuse(sprintf('method = "%s"', method))
  if (!is.null(settings$sigma)) refuse("a given sigma")
  if (!identical(noise %||% "shared", "shared")) refuse(sprintf('noise = "%s"', noise))
  replace(settings, c("family", "noise"), list(family, "shared"))
}

# The `centre` and the `scale` of some values, by the family's own measure.
family_units <- function(values, settings) {
  units <- find_family(settings$family)$units(values)
  if (settings$offsets) units else list(centre = 0, scale = hypotenuse(units$centre, units$scale))
}

with_learnt_family <- function(settings, data, units) {
  if (is.null(settings$family)) {
    return(settings)
  }
  values <- (data$value[evenly(data$count, 1e5)] - units$centre) / units$scale
  settings$family$learnt <- find_family(settings$family)$learnt(values, 0, 1, list())
  settings
}

# The first start is the nearest to Gaussian noise, which the signal resembles until it is fitted.
core_response <- function(family, own = family$learnt$starts[[1]]) {
  if (!is.null(family)) c(core_likelihood(family), list(own = own, prior = family$learnt$prior))
}

# The core's noise level was the sites', which judged the components. A fit reports the family's.
with_family_noise <- function(fit, own) {
  if (is.null(own)) {
    return(fit)
  }
  fit$posterior$own <- list(mean = own)
  fit$posterior$noise <- family_parameters(fit)["sigma"]
  fit$sigma <- fit$posterior$noise$sigma * fit$posterior$scale
  fit
}

# A site that bounds the loss curves more than the loss does, so its covariances are too small by
# the ratio of the two.
site_excess <- function(fit, control) {
  cells <- observed_cells(fit$data, 1e5)
  slots <- cell_slots(fit$data, cells)
  units <- cell_units(fit$posterior, slots$col)
  moments <- cpp_summarise_cells(fit$posterior, slots, 2, 0, control)
  moments[, 2] <- moments[, 2]^2
  loss <- core_response(fit$settings$family, fit$posterior$own$mean)
  values <- (cells$value - units$centre) / units$scale
  curvature <- function(loss) mean(cpp_expected_losses(loss, values, moments, control)[, 3])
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
  if (is.null(fit$posterior$own)) {
    return(fit)
  }
  excess <- fit$posterior$new_rows$site_excess <- site_excess(fit, control)
  fit$posterior[c("rows", "cols")] <- Map(
    widened_side, fit$posterior[c("rows", "cols")], pluck(fit$data$axes, "counts"), excess
  )
  fit
}
