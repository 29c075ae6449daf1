# A regression on random tables: its posterior is the mean of the tables' posteriors.

is_list_of_tables <- function(x) {
  is.list(x) && !is.data.frame(x) && length(x) > 0 && all(vapply(x, is.data.frame, NA)) ||
    inherits(x, "qb_tables")
}

pooled_call <- function(call, formula, tables, caller) {
  fit_table <- function(formula, table) {
    own <- call
    own[c("formula", "data")] <- list(quote(.formula), quote(.table))
    eval(own, list(.formula = formula, .table = table), caller)
  }
  replace(pooled_glm(fit_table, formula, tables), "call", list(kept_call(call)))
}

# `fit_table(formula, table)` fits one. The pooled fit keeps the rows of the first.
pooled_glm <- function(fit_table, formula, tables) {
  if (length(tables) < 2) abort("Pooling needs at least two tables. Raise {.arg times}.")
  first <- fit_table(formula, as.data.frame(tables[[1]]))
  # A basis such as poly(x, 2) is made once, so that its coefficients mean one thing.
  terms <- `environment<-`(first$terms, environment(formula))
  others <- lapply(tables[-1], function(table) {
    fit <- suppressMessages(fit_table(terms, as.data.frame(table)))
    if (!identical(coded_as(fit), coded_as(first))) {
      abort(
        "The tables give the model different coefficients, which cannot be pooled.",
        "A level occurs in only some of them. Join it to another, or leave it out."
      )
    }
    c(fit["posterior"], fit$convergence["converged"])
  })
  first$posterior <- pooled_posterior(c(list(first$posterior), pluck(others, "posterior")))
  first$convergence$converged <- all(
    first$convergence$converged, unlist(pluck(others, "converged"))
  )
  first["sigma"] <- list(first$posterior$noise$sigma %||% family_parameters(first)[["sigma"]])
  first[c("pooled", "evidence", "guarantee")] <- list(length(tables), NULL, NULL)
  with_estimate(first, function() abort("A pooled posterior has no {.val mode}. Use its mean."))
}

coded_as <- function(fit) {
  list(names(fit$posterior$mean), length(fit$posterior$nuisance$mean), fit$xlevels)
}

pooled_posterior <- function(posteriors) UseMethod("pooled_posterior", posteriors[[1]])

# By Rubin's rules, which allow for the tables being few.
#' @export
pooled_posterior.qb_gaussian <- function(posteriors) {
  count <- length(posteriors)
  pooled <- posteriors[[1]]
  means <- do.call(cbind, lapply(posteriors, function(q) c(q$mean, q$nuisance$mean)))
  roots <- do.call(cbind, lapply(posteriors, function(q) rbind(q$root, q$nuisance$root)))
  between <- (means - rowMeans(means)) * sqrt((1 + 1 / count) / (count - 1))
  # A QR keeps the digits that forming the covariance would lose.
  decomposed <- qr(t(cbind(roots / sqrt(count), between)), LAPACK = TRUE)
  root <- t(qr.R(decomposed))[order(decomposed$pivot), , drop = FALSE]
  own <- seq_along(pooled$mean)
  pooled[c("mean", "root")] <- list(rowMeans(means)[own], unname(root[own, , drop = FALSE]))
  if (!is.null(pooled$nuisance)) {
    pooled$nuisance <- list(mean = rowMeans(means)[-own], root = unname(root[-own, , drop = FALSE]))
  }
  noise <- pooled_noise(pluck(posteriors, "noise"))
  if (!is.null(pooled$freedom)) pooled$freedom <- pooled$freedom * noise$shape / pooled$noise$shape
  pooled$noise <- noise
  pooled
}

# Each table gives its share of the draws.
#' @export
pooled_posterior.qb_sample <- function(posteriors) {
  pooled <- posteriors[[1]]
  size <- nrow(pooled$draws)
  dealt <- function(parts) {
    draws <- as.matrix(parts[[1]])
    for (k in seq_along(parts)[-1]) {
      places <- which((seq_len(size) - 1) %% length(parts) == k - 1)
      draws[places, ] <- as.matrix(parts[[k]])[ceiling(places / size * NROW(parts[[k]])), ]
    }
    draws
  }
  part <- function(own) {
    list(mean = Reduce(`+`, pluck(own, "mean")) / length(own), draws = dealt(pluck(own, "draws")))
  }
  pooled[c("mean", "draws")] <- part(posteriors)
  if (!is.null(pooled$nuisance)) pooled$nuisance <- part(pluck(posteriors, "nuisance"))
  noises <- pluck(posteriors, "noise")
  pooled$noise <- pooled_noise(noises)
  if (!is.null(pooled$noise$draws)) pooled$noise$draws <- c(dealt(pluck(noises, "draws")))
  pooled
}

# The gamma law with the pooled mean and variance of the noise's precision.
pooled_noise <- function(noises) {
  noise <- noises[[1]]
  if (is.null(noise$sigma)) {
    return(noise)
  }
  precisions <- (noise$sigma / unlist(pluck(noises, "sigma")))^2
  noise$sigma <- noise$sigma / sqrt(mean(precisions))
  if (!is.null(noise$shape)) {
    noise$shape <- mean(precisions)^2 / (mean(precisions^2) / noise$shape + stats::var(precisions))
  }
  noise
}

# For what needs one posterior's own data.
check_not_pooled <- function(fit) {
  if (!is.null(fit$pooled)) {
    abort(
      "This fit pools {fit$pooled} random tables, and this needs the data of one posterior.",
      "Fit a single table, as {.code qb_glm(formula, tables[[1]])}."
    )
  }
}
