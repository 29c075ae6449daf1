#' Summarise a sparse model
#'
#' `summary()` lists the variables that [qb_sparse()] found, the sets of correlated variables of
#' which at least one matters, and how many variables a model tends to hold.
#'
#' Coefficients are averaged over all the models, in which an absent variable has 0. So a doubtful
#' variable's coefficient is shrunk, and its interval may start or end at exactly 0. In an additive
#' model a coefficient is the linear trend of its curve. In a single index it belongs to the index,
#' which has variance 1, and there is no intercept.
#'
#' @param object,x A fit made by [qb_sparse()].
#' @param level,conf.level A number between 0 and 1: the probability of each interval, and the least
#'   that a set must reach.
#' @param parm Names or positions of coefficients, or `NULL` for all.
#' @param conf.int `TRUE` or `FALSE`: add credible intervals?
#' @param exponentiate `TRUE` or `FALSE`: exponentiate the estimates and the intervals' ends?
#' @param estimator A string: `"mean"`, `"mode"` or `"draw"`, as for [predict.qb_sparse()].
#' @param ... Must be empty, though `tidy()` ignores it.
#' @return
#' * `summary()`: a list of class `summary.qb_sparse`. Its `coefficients` are those of the variables
#'   whose [inclusion probability][qb_inclusion] is at least 0.1, the likeliest first. Each of its
#'   `sets` has `variables`, the `probability` that a model holds at least one, and the least
#'   `correlation` between two, which is 0.5 or more.
#' * `coef()`, `confint()` and `tidy()`: a value or a row for every coefficient.
#' * `as_draws()`: a [posterior::draws_array] of the model's `size`, `sigma`, and each coefficient
#'   that is not always 0.
#' @examples
#' fit <- qb_sparse(mpg ~ ., mtcars)
#' summary(fit, level = 0.9)
#' coef(fit)
#' @export
summary.qb_sparse <- function(object, level = 0.95, ...) {
  check_no_dots(...)
  table <- sparse_table(check_sparse_fit(object), check_probability(level, "level"))
  table <- table[order(-table$inclusion), ]
  structure(class = "summary.qb_sparse", list(
    sentences = sparse_sentences(object), coefficients = table[table$inclusion >= 0.1, ],
    sets = variable_sets(object, level), level = level
  ))
}

# Draws of the used columns' coefficients in the data's units, with their `mean`. The first row is
# the intercept, unless the shape has none.
sparse_coefficients <- function(fit) {
  posterior <- fit$posterior
  is_index <- !is.null(posterior$link)
  first <- first_features(posterior)
  factors <- inverse_scales(posterior) * if (is_index) 1 else posterior$units$sd
  check_memory(3 * as.double(length(first)) * ncol(posterior$draws), "The draws", "Keep fewer")
  draws <- as.matrix(posterior$draws[first, , drop = FALSE])
  values <- factors * cbind(posterior$mean[first], draws)
  places <- posterior$used
  if (!is_index) {
    centre <- in_response_units(c(mean(posterior$intercept), posterior$intercept), fit)
    values <- rbind(centre - colSums(posterior$centres * values), values)
    places <- c(1L, places + 1L)
  }
  list(
    mean = values[, 1], draws = unname(values[, -1, drop = FALSE]), places = places,
    names = c(if (!is_index) "(Intercept)", fit$columns)
  )
}

sparse_table <- function(fit, level) {
  found <- sparse_coefficients(fit)
  values <- matrix(0, length(found$names), 4, dimnames = list(NULL, c("mean", "sd", "lwr", "upr")))
  values[found$places, ] <- cbind(found$mean, as.matrix(draw_intervals(found$draws, level)[-1]))
  inclusion <- c(if (is.null(fit$posterior$link)) 1, unname(qb_inclusion(fit))[fit$variable])
  data.frame(inclusion, values, row.names = make.unique(found$names))
}

sparse_sentences <- function(fit) {
  shapes <- c(linear = "linear", additive = "additive", index = "single-index")
  sizes <- stats::quantile(sampled_sizes(fit), c(0.5, 0.025, 0.975), type = 1)
  c(
    sprintf(
      "A sparse %s model of %s, from %s and %s.", shapes[[fit$settings$shape]],
      if (is_binary_sparse(fit)) "two classes (probit)" else "a Gaussian response",
      counted(fit$nobs, "row"), counted(length(fit$variables), "variable")
    ),
    sprintf("A model holds about %d of them (95%%: %d to %d).", sizes[1], sizes[2], sizes[3]),
    if (!is.null(fit$sigma)) sprintf("The noise's sd is %s.", number_text(fit$sigma)),
    temperature_sentence(fit$settings), convergence_sentence(fit$convergence, fit$control)
  )
}

#' @export
print.qb_sparse <- function(x, ...) {
  say_plain(sparse_sentences(check_sparse_fit(x)))
  cat("\nThe highest inclusion probabilities:\n")
  print(round(utils::head(sort(qb_inclusion(x), decreasing = TRUE), 10), 2))
  invisible(x)
}

#' @export
print.summary.qb_sparse <- function(x, ...) {
  say_plain(x$sentences)
  percent <- paste0(format(100 * x$level), "%")
  cat("\nVariables with inclusion of 0.1 or more, and", percent, "intervals:\n")
  print(x$coefficients, digits = 3)
  shared <- x$sets[lengths(x$sets$variables) > 1, ]
  if (nrow(shared) > 0) {
    cat("\nSets of correlated variables, of which at least one matters:\n")
    say_plain(sprintf("%.2f: %s", shared$probability, vapply(shared$variables, listed, "")))
  }
  invisible(x)
}

#' @rdname summary.qb_sparse
#' @export
coef.qb_sparse <- function(object, ..., estimator = "mean") {
  check_no_dots(...)
  found <- sparse_coefficients(estimated_by(check_sparse_fit(object), estimator))
  stats::setNames(replace(double(length(found$names)), found$places, found$mean), found$names)
}

#' @rdname summary.qb_sparse
#' @export
confint.qb_sparse <- function(object, parm = NULL, level = 0.95, ...) {
  check_no_dots(...)
  table <- sparse_table(check_sparse_fit(object), check_probability(level, "level"))
  interval_matrix(table[chosen_places(rownames(table), parm), ], level)
}

#' @export
formula.qb_sparse <- function(x, ...) {
  coding <- check_sparse_fit(x)$coding
  formula <- coding$formula %||% NextMethod()
  coded <- unlist(lapply(coded_parts(coding), function(part) labels(part$terms)))
  terms <- c(lapply(coding$plain, as.name), lapply(coded, str2lang))
  formula[[3]] <- joined(terms[coding$variable_order %||% TRUE], "+")
  formula
}

# nolint start: object_name_linter.
#' @rdname summary.qb_sparse
#' @exportS3Method generics::tidy qb_sparse
tidy.qb_sparse <- function(x, conf.int = TRUE, conf.level = 0.95, exponentiate = FALSE, ...) {
  check_tidy_dots(...)
  table <- sparse_table(check_sparse_fit(x), check_probability(conf.level, "conf.level"))
  tidy <- data.frame(
    term = rownames(table), estimate = table$mean, std.error = table$sd, inclusion = table$inclusion
  )
  if (check_flag(conf.int, "conf.int")) tidy[c("conf.low", "conf.high")] <- table[c("lwr", "upr")]
  exponentiated(tidy, exponentiate)
}

#' @rdname summary.qb_sparse
#' @exportS3Method posterior::as_draws qb_sparse
as_draws.qb_sparse <- function(x, ...) {
  check_no_dots(...)
  found <- sparse_coefficients(check_sparse_fit(x))
  values <- cbind(sampled_sizes(x), x$posterior$sigma, t(found$draws))
  names <- c("size", if (!is.null(x$sigma)) "sigma", found$names[found$places])
  draws_array(values, names, x$control$chains)
}
# nolint end

#' @export
update.qb_sparse <- function(object, ...) {
  formula <- check_sparse_fit(object)$coding$formula
  if (!is.null(formula)) object$coding$formula <- reattached_formula(formula, parent.frame())
  update_from(object, match.call(), parent.frame())
}
