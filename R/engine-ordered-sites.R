# An ordered model of a family that is not Gaussian. The core sees each cell's *site*: a working
# value, and its variance as `noise`. Both are found again in each round, with the family's
# `nuisance`. The values are taken about their `level`, since no prior has a mean.

first_sites <- function(problem) {
  family <- problem$settings$family
  law <- family_law(family)
  if (law$is_plain) {
    return(NULL)
  }
  sites <- list(
    observed = problem$values, weights = 1 / problem$sites$noise,
    nuisance = core_response(family)$nuisance
  )
  moments <- cbind(law$first_predictor(problem$values), 0)
  if (!law$is_linear && length(sites$nuisance) > 0) {
    sites$nuisance <- nuisance_from_neighbours(sites, moments[, 1], problem)
  }
  sites <- with_working_values(sites, moments, family, qb_control())
  sites$level <- stats::weighted.mean(sites$values, 1 / sites$noise)
  replace(sites, "values", list(sites$values - sites$level))
}

# Counts start with all their variation taken for noise, and a short series would stay so. Where
# its two neighbours predict a cell better than the mean does, the noise starts at what they leave.
nuisance_from_neighbours <- function(sites, predictors, problem) {
  follows <- diff(problem$sites$sheet) == 0 & diff(problem$sites$across) == 0
  inner <- which(follows[-1] & follows[-length(follows)]) + 1
  guesses <- (predictors[inner - 1] + predictors[inner + 1]) / 2
  if (!isTRUE(mean((predictors[inner] - guesses)^2) < stats::var(predictors))) {
    return(sites$nuisance)
  }
  sites[c("observed", "weights")] <- list(sites$observed[inner], sites$weights[inner])
  for (step in 1:4) {
    sites$nuisance <- best_nuisance(sites, cbind(guesses, 0), problem$settings$family, qb_control())
  }
  sites$nuisance
}

# A step of Newton's method, cut short where the curvature is too slight to trust.
with_working_values <- function(sites, moments, family, control) {
  loss <- c(core_response(family, sites$nuisance), site = TRUE)
  terms <- cpp_expected_losses(loss, sites$observed, moments, control)
  curvature <- pmax(terms[, 3], 1e-6)
  if (!family_law(family)$is_linear) curvature <- pmax(curvature, abs(terms[, 2]) / 10)
  sites$values <- moments[, 1] - terms[, 2] / curvature - (sites$level %||% 0)
  sites$noise <- 1 / (curvature * sites$weights)
  sites$change <- mean(abs(moments[, 1] - (sites$means %||% Inf)) / sqrt(sites$noise))
  sites$means <- moments[, 1]
  sites$sigma <- if (length(sites$nuisance) > 0 && !is.null(family_law(family)$traced)) {
    family_law(family)$traced(t(sites$nuisance), family, NULL)$sigma
  }
  sites
}

next_sites <- function(sites, model, problem, control) {
  problem$values <- sites$values
  problem$sites$noise <- sites$noise
  state <- cpp_ordered_state(model)
  cells <- kriged_cells(ordered_posterior(state, problem, sites), problem$slots, control, FALSE)
  # The factors' variance is spread over the cells by their freedom, less what kriging takes back.
  share <- min(sum(unlist(pluck(state$blocks, "freedom"))) / length(sites$noise), 0.9)
  spare <- pmax(sites$noise - cells$variance, 0)
  moments <- cbind(cells$mean, pmin(cells$variance + share * pmin(spare, stats::median(spare)), 4))
  family <- problem$settings$family
  if (length(sites$nuisance) > 0) sites$nuisance <- best_nuisance(sites, moments, family, control)
  with_working_values(sites, moments, family, control)
}

best_nuisance <- function(sites, moments, family, control) {
  some <- evenly(nrow(moments), 2000)
  prior <- family$learnt$prior
  loss <- function(nuisance) {
    response <- core_response(family, nuisance)
    terms <- cpp_expected_losses(
      response, sites$observed[some], moments[some, , drop = FALSE], control
    )
    nrow(moments) * mean(terms[, 1] * sites$weights[some]) +
      sum(((nuisance - prior$mean) / prior$sd)^2) / 2
  }
  stats::nlminb(
    sites$nuisance, loss, lower = sites$nuisance - 2, upper = sites$nuisance + 2,
    control = list(rel.tol = 1e-6, iter.max = 10)
  )$par
}
