# New rows for an NMF, of which every component is then known.

# `about` has what the call says of the new rows: their `row_covariates`, `weights` and `batch`.
project_nmf <- function(fit, newdata, method, about, control, call) {
  if (!is.null(about$row_covariates)) abort("Only a completion takes {.arg row_covariates}.")
  method <- method %||% if (fit$method == "map") "vb" else fit$method
  method <- check_choice(method, "method", c("vb", "gibbs", "map"))
  asked <- c(gibbs = method == "gibbs", lengths(about[c("weights", "batch")]) > 0)
  check_requests(asked, engine_of(fit), fit$settings$family)
  if (is.numeric(newdata) && is.null(dim(newdata))) newdata <- t(newdata)
  held <- held_rows(newdata, fit)
  data <- new_grid_rows(fit, held, about$weights, control)
  data$batch <- joined_batch(fit, long_batch(about$batch, newdata, held), data$axes[[1]])
  check_batch_method(method, data$batch)
  columns <- data$axes[[2]]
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
  problem <- with_cone(problem, data, method)
  request <- list(
    engine = fit$engine, data = data, method = method, settings = settings, call = call,
    attribution = fit$posterior$attribution$prior
  )
  note_empty_lines(data)
  projected <- fit_problem(problem, request, control)
  if (method == "vb") projected$posterior$cone <- fit$posterior$cone
  with_whole_grid(with_parent_groups(projected, fit$posterior))
}

new_grid_rows <- function(fit, held, weights, control) {
  columns <- fit$data$axes[[2]]
  weighted <- weighted_matrix(held$x, weights, "newdata", columns$labels)
  x <- grid_matrix(weighted$x, "newdata", columns$labels)
  if (holds_counts(fit$settings) || !is.null(held$axes)) x <- with_absent_zeros(x, columns$labels)
  if (!is.null(weights)) {
    weights <- suppressMessages(
      matched_columns(`dimnames<-`(weighted$weights, dimnames(weighted$x)), columns, "weights")
    )
  }
  x <- matched_columns(x, columns, "newdata")
  if (length(columns$used) < columns$size) {
    note("Columns that the fit never observed are ignored in {.arg newdata}.")
    x[, -columns$used] <- NA
  }
  data <- with_long_ids(grid_data(x, control, all_columns = TRUE, arg = "newdata"), held)
  if (holds_counts(fit$settings)) check_raw_counts(data$matrix)
  data$precisions <- unname(weights)
  data$axes[[1]]$blank <- blank_lines(held$x)
  data$axes[[2]] <- columns
  data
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
gaussian_projection <- function(fit, data, method, known, control, robustness = NULL,
                                uneven = TRUE) {
  sizes <- fit$components$size[order(fit$components$order)]
  problem <- function(whitening, method) {
    inner <- whitened(data, whitening, control, robustness)
    c(whitened_projection(fit, inner, whitening, method), list(known = known, sizes = sizes))
  }
  given <- if (!is.null(data$precisions)) weight_whitening(fit$data, isTRUE(fit$settings$adapts))
  whitening <- projected_whitening(data, given)
  whitening$levels[[2]][data$axes[[2]]$used] <- line_levels_of(fit$posterior$modes[[2]])
  learnt <- line_levels_of(
    fit$posterior$modes[[1]]
  ) / (given$levels[[1]][fit$data$axes[[1]]$used] %||% 1)
  spread <- stats::var(2 * log(learnt))
  if (uneven && isTRUE(spread > 1e-12)) {
    pilot <- pilot_fit(problem(whitening, "map"), pilot_control(control))
    rows <- data$axes[[1]]$used
    whitening$levels[[1]][rows] <- whitening$levels[[1]][rows] *
      new_row_levels(pilot, inner_sigma(fit$posterior), spread)
  }
  problem(whitening, method)
}

# Weights mean what they did in the fit, whose own gave the whitening `given`.
projected_whitening <- function(data, given) {
  levels <- lapply(dim(data$matrix), rep, x = 1)
  if (is.null(given)) {
    return(list(levels = levels))
  }
  weights <- data$precisions * rep(given$levels[[2]]^2, each = nrow(data$matrix)) / given$unit
  if (is_uneven(given)) {
    means <- rowMeans(replace(weights, is.na(data$matrix), NA), na.rm = TRUE)
    levels[[1]] <- 1 / sqrt(replace(means, is.na(means), 1))
  }
  weights <- weights * levels[[1]]^2
  list(levels = levels, unit = given$unit, cell_weights = replace(weights, is.na(weights), 1))
}

line_levels_of <- function(side) 1 / sqrt(utils::head(c(side$weights %||% c(1, 1)), -1))

# That of a cell of the typical weight.
inner_sigma <- function(posterior) {
  posterior$noise$sigma / sqrt(utils::tail(c(1, posterior$cell_weights), 1))
}

whitened_projection <- function(fit, data, whitening, method) {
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
  input <- core_grid(data, posterior$scale)
  nonnegative_problem(
    data, method, input, gaussian_tolerance, maker = "cpp_nmf_job", model = model,
    settings = list(prior = fit$prior, adapts = model$prior$adapts), whitening = whitening
  )
}
