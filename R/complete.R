#' Complete a matrix
#'
#' Fits a low-rank model to the observed cells of a matrix, finds its rank, and returns a posterior
#' that predicts any cell with an interval.
#'
#' @details
#' Cell `(i, j)` is `u[i, ] %*% v[j, ]`, plus an offset for its row and one for its column, plus
#' Gaussian noise. The likelihood is raised to the power `alpha`. [qb_prior_lowrank()] describes how
#' the rank is chosen.
#'
#' * `"vb"` is mean-field variational Bayes, with a full covariance for each row and each column.
#'   It uses no random numbers. Its defaults are at most 500 sweeps and a tolerance of 5e-4. It
#'   finds fewer components than the sampler when there are few observations for each unknown.
#' * `"gibbs"` samples the exact posterior. Its chains start from the variational fit, with spare
#'   components added, and run 800 sweeps each by default. If every spare component turns out to
#'   be needed, sampling starts again with twice as many.
#'
#' @section Input:
#' * IDs may be text, factors or numbers, and are matched by label.
#' * In a sparse matrix the stored cells are observed, stored zeros too, and the rest are missing.
#' * A cell given twice counts as two observations.
#' * Rows of a long table with a missing value or ID are dropped, with a count.
#' * Columns of a wide data frame that are not numeric are left out, with a note.
#' * A row or column with no observations gets the prior prediction.
#'
#' @param x A numeric matrix with `NA` for missing cells, any matrix from the Matrix package, or a
#'   wide data frame. Or a formula, `value ~ row_id + column_id`.
#' @param data A data frame with one row for each observation.
#' @param method A string, `"vb"` or `"gibbs"`.
#' @param ... Must be empty: later arguments are given by name.
#' @param max_rank A whole number: a ceiling under which the prior picks the rank. With `NULL` the
#'   ceiling rises for as long as the data use every component.
#' @param rank A whole number that fixes the rank, or `NULL` to find it.
#' @param alpha A positive number: the power on the likelihood. Below 1 it widens the posterior and
#'   lowers the rank. `"auto"` holds out a tenth of the cells, lowers `alpha` from 1 for as long as
#'   their squared error falls, and refits on all; `plot(fit, type = "path")` shows the search.
#' @param sigma A positive number: the noise's standard deviation. `NULL` estimates it.
#' @param offsets `TRUE` or `FALSE`: give each row and each column an offset?
#' @param prior A prior made by [qb_prior_lowrank()].
#' @param control Settings made by [qb_control()].
#' @return A list of class `qb_completion`. See [predict.qb_lowrank()], [summary.qb_lowrank()],
#'   [plot.qb_lowrank()], [qb_factors()] and [as_draws.qb_lowrank()]. [stats::update()] refits it.
#' @references Alquier and Ridgway (2020). Concentration of tempered posteriors and of their
#'   variational approximations. *Annals of Statistics* 48(3), 1475-1497. \doi{10.1214/19-AOS1855}
#' @examples
#' # A matrix with holes
#' set.seed(1)
#' heights <- replace(volcano, runif(length(volcano)) < 0.6, NA)
#' fit <- qb_complete(heights)
#' summary(fit)
#' sqrt(mean((fitted(fit) - volcano)^2))
#'
#' # A long table: chicks that were not weighed on every day
#' fit <- qb_complete(weight ~ Chick + Time, ChickWeight)
#' predict(fit, data.frame(Chick = c(8, 44), Time = 21), interval = "prediction")
#' @export
qb_complete <- function(x, ...) {
  if (missing(x)) abort("{.arg x} is missing. Give a matrix or a formula as the first argument.")
  UseMethod("qb_complete")
}

#' @rdname qb_complete
#' @export
qb_complete.default <- function(x, method = c("vb", "gibbs"), ..., max_rank = NULL, rank = NULL,
                                alpha = 1, sigma = NULL, offsets = TRUE,
                                prior = qb_prior_lowrank(), control = qb_control()) {
  if (is.data.frame(x) && inherits(method, "formula")) {
    abort("Give the formula first: {.code qb_complete(rating ~ user + item, data)}.")
  }
  check_no_dots(...)
  method <- check_choice(method, "method")
  settings <- completion_settings(max_rank, rank, alpha, sigma, offsets, prior)
  fit_completion(matrix_cells(x), method, settings, control, match.call())
}

#' @rdname qb_complete
#' @export
qb_complete.formula <- function(x, data, method = c("vb", "gibbs"), ..., max_rank = NULL,
                                rank = NULL, alpha = 1, sigma = NULL, offsets = TRUE,
                                prior = qb_prior_lowrank(), control = qb_control()) {
  if (missing(data)) abort("{.arg data} is missing. A formula needs a data frame.")
  check_no_dots(...)
  method <- check_choice(method, "method")
  settings <- completion_settings(max_rank, rank, alpha, sigma, offsets, prior)
  fit_completion(long_cells(x, data), method, settings, control, match.call())
}

completion_settings <- function(max_rank, rank, alpha, sigma, offsets, prior) {
  c(check_ranks(max_rank, rank), list(
    alpha = check_alpha(alpha),
    sigma = check_optional(sigma, check_positive, "sigma"),
    offsets = check_flag(offsets, "offsets"),
    prior = check_made_by(prior, "prior", "qb_prior_lowrank")
  ))
}

fit_completion <- function(data, method, settings, control, call) {
  note_empty_lines(data)
  control <- seeded(control)
  data$description <- describe(data$value, control)
  path <- if (settings$alpha == "auto") {
    completion_path(data, settings, path_control(control, method))
  }
  if (!is.null(path)) settings$alpha <- best_alpha(path)
  problem <- completion_problem(data, settings)
  run <- switch(method, vb = run_completion_vb, gibbs = run_completion_gibbs)
  result <- run(problem, data, control)
  if (result$repeats > 0) {
    note("{result$repeats} observation{?s} repeat{?s/} a cell. Each counts as its own observation.")
  }
  settings$prior$rate <- problem$model$component_prior$rate * problem$cells$scale
  call <- verb_call(call, "qb_complete")
  fit <- new_lowrank_fit("qb_completion", call, method, settings, data, result)
  fit$path <- path
  note_rank(fit, problem$model$ceiling)
  fit
}
