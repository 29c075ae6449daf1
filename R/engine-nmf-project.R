# New rows for an NMF, of which every component is then known.

project_nmf <- function(fit, newdata, method, row_covariates, control, call) {
  if (!is.null(row_covariates)) abort("Only a completion takes {.arg row_covariates}.")
  if (is.numeric(newdata) && is.null(dim(newdata))) newdata <- t(newdata)
  method <- method %||% if (fit$method == "map") "vb" else fit$method
  method <- check_choice(method, "method", c("vb", "gibbs", "map"))
  check_requests(c(gibbs = method == "gibbs"), engine_of(fit), fit$settings$family)
  columns <- fit$data$axes[[2]]
  x <- grid_matrix(newdata, "newdata", columns$labels)
  if (holds_counts(fit$settings)) x <- with_absent_zeros(x, columns$labels)
  x <- matched_columns(x, columns, "newdata")
  if (length(columns$used) < columns$size) {
    note("Columns that the fit never observed are ignored in {.arg newdata}.")
    x[, -columns$used] <- NA
  }
  data <- grid_data(x, control, all_columns = TRUE, arg = "newdata")
  data$axes[[1]]$blank <- blank_lines(newdata)
  data$axes[[2]] <- columns
  if (!is.null(columns$constant)) {
    fit <- without_constant_columns(fit)
    data <- grid_without_constants(data, control, all_columns = TRUE)
    data$axes[[2]] <- fit$data$axes[[2]]
  }
  check_signs(data, fit$settings, "newdata")
  settings <- utils::modifyList(
    fit$settings, list(max_rank = NULL, rank = factor_rank(fit), sigma = fit$sigma)
  )
  stored <- order(fit$components$order)
  known <- `colnames<-`(fit$components$factors$v, fit$components$names)[, stored, drop = FALSE]
  problem <- engine_of(fit)$projection(fit, data, method, known, control)
  problem$order <- fit$components$order
  request <- list(
    engine = fit$engine, data = data, method = method, settings = settings, call = call,
    attribution = fit$posterior$attribution$prior
  )
  note_empty_lines(data)
  projected <- fit_problem(problem, request, control)
  with_whole_grid(with_parent_groups(projected, fit$posterior))
}

# New documents lack some of the fit's words. Names that mostly match nothing are a mistake.
with_absent_zeros <- function(x, labels) {
  absent <- labels[!labels %in% colnames(x) & !make.names(labels, TRUE) %in% colnames(x)]
  if (length(absent) == 0 || !isTRUE(mean(colnames(x) %in% labels) >= 0.5)) {
    return(x)
  }
  note("{.arg newdata} lacks {length(absent)} of the fit's columns, which {?is/are} counted as 0.")
  zeros <- Matrix::Matrix(0, nrow(x), length(absent), dimnames = list(NULL, absent), doDiag = FALSE)
  grid_matrix(cbind(x, if (is_sparse(x)) zeros else Matrix::as.matrix(zeros)), "newdata", labels)
}

# The components are known on the parent's inner scale.
gaussian_projection <- function(fit, data, method, known, control) {
  posterior <- fit$posterior
  sizes <- fit$components$size[order(fit$components$order)]
  problem <- function(whitening, method) {
    c(
      whitened_projection(fit, data, whitening, method, control), list(known = known, sizes = sizes)
    )
  }
  whitening <- list(levels = lapply(dim(data$matrix), rep, x = 1))
  whitening$levels[[2]][data$axes[[2]]$used] <- line_levels_of(posterior$modes[[2]])
  spread <- stats::var(2 * log(line_levels_of(posterior$modes[[1]])))
  if (isTRUE(spread > 0)) {
    pilot <- pilot_fit(problem(whitening, "map"), pilot_control(control))
    whitening$levels[[1]][data$axes[[1]]$used] <- new_row_levels(
      pilot, inner_sigma(posterior), spread
    )
  }
  problem(whitening, method)
}

line_levels_of <- function(side) 1 / sqrt(utils::head(c(side$weights %||% c(1, 1)), -1))

# That of a cell of the typical weight.
inner_sigma <- function(posterior) {
  posterior$noise$sigma / sqrt(utils::tail(c(1, posterior$cell_weights), 1))
}

whitened_projection <- function(fit, data, whitening, method, control) {
  posterior <- fit$posterior
  levels <- used_levels(whitening, data)[[2]]
  means <- factor_means(posterior, 2) / levels
  variances <- 0 * means
  if (method == "vb" && fit$method == "vb") {
    variances[] <- t(posterior$modes[[2]]$covariance)[-(nrow(means) + 1), ] / levels^2
  }
  known <- list(means = means, variances = variances, scales = posterior$component_scales)
  known$zeros <- posterior$zeros
  model <- list(
    alpha = fit$settings$alpha, sigma = inner_sigma(posterior),
    prior = core_nmf_prior(fit$prior, posterior$scale), known = known,
    ceiling = ncol(means), fixed_rank = TRUE, variational = method != "map"
  )
  input <- core_grid(whitened(data, whitening, control), posterior$scale)
  nonnegative_problem(
    data, method, input, gaussian_tolerance, maker = "cpp_nmf_job", model = model,
    settings = list(prior = fit$prior, adapts = model$prior$adapts), whitening = whitening
  )
}
