# Preparing a sparse model for the core, and keeping its draws.
#
# The core sees *features*: one for each column of the data or, where a column has a curve, one for
# each of its terms. A posterior keeps only the columns that some draw `used`.

most_curve_terms <- 20L
most_variable_columns <- 200L

fit_sparse <- function(input, settings, control, call) {
  y <- input$y
  if (settings$alpha * length(y) < 3) {
    abort("{.arg alpha} times the number of rows must be at least 3, to tell noise from signal.")
  }
  fit <- new_fit(
    "qb_sparse",
    call = verb_call(call, "qb_sparse"), method = "transdimensional", settings = settings,
    nobs = length(y), y = y, columns = input$columns, variable = input$variable,
    variables = input$variables, coding = input$coding
  )
  layout <- column_moments(input, control)
  layout$terms <- curve_terms(input$x, layout$scales > 0, fit)
  layout$units <- response_units(fit, control)
  model <- sparse_model(fit, input$x, layout, control)
  fit$settings$max_size <- model$ceiling
  result <- sample_sparse(model, control)
  fit$posterior <- sparse_posterior(result, layout, settings$shape)
  fit$x <- input$x[, fit$posterior$used, drop = FALSE]
  fit <- with_sparse_trace(fit, result, layout$units)
  warn_ceiling(fit, sum(!model$kept))
  fit
}

response_units <- function(fit, control) {
  if (is_binary_sparse(fit)) list(mean = 0, sd = 1) else describe(fit$y, control)[c("mean", "sd")]
}

# The features of each column. Few rows, a rare class or few distinct values cannot support many.
curve_terms <- function(x, varies, fit) {
  terms <- rep(1L, ncol(x))
  if (fit$settings$shape != "additive") {
    return(terms)
  }
  most <- most_terms(fit$y, fit$settings)
  alone <- which(varies & tabulate(fit$variable)[fit$variable] == 1)
  x <- as.matrix(x)
  terms[alone] <- vapply(alone, function(j) min(length(unique(x[, j])) - 1L, most), 0L)
  terms
}

most_terms <- function(y, settings) {
  binary <- has_classes(settings$family)
  supported <- if (binary) min(table(y)) %/% 15L else length(y) %/% 4L
  min(max(supported, 3L), most_curve_terms)
}

check_curves_memory <- function(y, columns, settings) {
  if (settings$shape == "additive") {
    doubles <- (most_terms(y, settings) + 1) * as.double(length(y)) * columns
    check_memory(doubles, "The curves' terms", "Use fewer columns")
  }
}

sparse_model <- function(fit, x, layout, control) {
  model <- c(layout[c("centres", "scales")], list(x = core_columns(x)))
  if (fit$settings$shape == "additive") {
    count <- sum(layout$terms)
    model <- list(
      centres = double(count), scales = rep(1, count),
      x = list(dense = curve_features(x, x, layout, control))
    )
  }
  variables <- candidate_variables(fit, layout)
  free <- sum(!variables$kept)
  c(model, variables, list(
    y = (fit$y - layout$units$mean) / layout$units$sd, binary = is_binary_sparse(fit),
    alpha = fit$settings$alpha, index = fit$settings$shape == "index",
    ceiling = min(fit$settings$max_size %||% min(fit$nobs %/% 2L, 200L), free)
  ))
}

# The features of `x`, for columns whose training values were `trained`.
curve_features <- function(trained, x, layout, control) {
  varies <- layout$scales > 0
  curves <- list(trained = as.matrix(trained), x = as.matrix(x), terms = layout$terms)
  if (all(varies)) {
    return(cpp_curve_terms(curves, control))
  }
  # A stand-in gives a constant column a basis, which is then wiped.
  curves$trained[, !varies] <- seq_len(nrow(trained))
  features <- cpp_curve_terms(curves, control)
  features[, rep(!varies, layout$terms)] <- 0
  features
}

# Each variable that is not constant, as a run of features.
candidate_variables <- function(fit, layout) {
  unknown <- setdiff(fit$settings$keep, fit$variables)
  if (length(unknown) > 0) {
    abort(
      "{.arg keep} names {.val {unknown[1]}}, which is no variable.",
      "They are {listed(fit$variables)}."
    )
  }
  count <- length(fit$variables)
  columns <- tabulate(fit$variable, count)
  varies <- tabulate(fit$variable[layout$scales > 0], count) > 0
  if (!any(varies)) abort("Every variable is constant, so there is nothing to choose among.")
  if (!all(varies)) note("Left out, as they are constant: {listed(fit$variables[!varies])}.")
  width <- tabulate(rep(fit$variable, layout$terms), count)
  lapply(list(
    first = cumsum(width) - width + 1L, width = width, graded = as.integer(width > columns),
    kept = as.integer(fit$variables %in% fit$settings$keep)
  ), `[`, varies)
}

usual_sweeps <- 400

sparse_chains <- function() chain_rule(doublings = 3)

# `typical` counts the features of a model.
check_draws_memory <- function(control, typical) {
  stretch <- max(chain_stretches(sparse_chains(), control))
  control <- resolve_control(control, iterations = usual_sweeps)
  doubles <- stretch * control$iterations * control$chains * (80 + 8 * typical)
  check_memory(doubles, "The draws", "Lower `iterations`")
}

sample_sparse <- function(model, control) {
  check_draws_memory(control, min(model$ceiling, 20) + sum(model$width[model$kept == 1]))
  stretches <- chain_stretches(sparse_chains(), control)
  control <- resolve_control(control, iterations = usual_sweeps)
  more <- more_sweeps(sparse_chains(), control, stretches, function(names) names != "slab")
  result <- run_core(\(report) cpp_sparse_run(model, more, control, report), control, TRUE)
  control$iterations <- nrow(result$trace) %/% control$chains
  c(result, list(control = control))
}

# `draws` has a row for each feature of the used columns and a column for each draw, in the core's
# units. A feature is in a model if it is stored.
sparse_posterior <- function(result, layout, shape) {
  owner <- rep(seq_along(layout$terms), layout$terms)
  used <- sort(unique(owner[result$column]))
  features <- which(owner %in% used)
  rows <- match(result$column, features)
  count <- length(result$intercept)
  by_draw <- function(values) {
    Matrix::sparseMatrix(rows, p = result$start, x = values, dims = c(length(features), count))
  }
  posterior <- c(lapply(layout[c("centres", "scales", "terms")], `[`, used), list(
    used = used, units = layout$units, draws = by_draw(result$value), intercept = result$intercept,
    # Each model's own mean has no Monte Carlo error.
    mean = Matrix::rowMeans(by_draw(result$mean))
  ))
  if (shape == "index") aligned_index(posterior, matrix(result$link, ncol = count)) else posterior
}

# An index and its mirror image fit equally well. All draws are turned one way, in which the
# largest coefficient is positive.
aligned_index <- function(posterior, link) {
  draws <- posterior$draws
  signs <- rep(1, ncol(draws))
  if (nrow(draws) > 0) {
    leading <- draws[which.max(Matrix::rowSums(draws^2)), ]
    reference <- draws %*% sign(leading)
    signs[as.vector(Matrix::crossprod(draws, reference)) < 0] <- -1
  }
  posterior$draws@x <- draws@x * rep(signs, diff(draws@p))
  posterior$mean <- Matrix::rowMeans(posterior$draws)
  odd <- seq_len(nrow(link)) %% 2 == 1
  link[odd, ] <- link[odd, ] * rep(signs, each = sum(odd))
  c(posterior, list(link = link))
}

with_sparse_trace <- function(fit, result, units) {
  control <- result$control
  values <- result$trace
  values[, "sigma"] <- units$sd * values[, "sigma"]
  rows <- colnames(values) == "row"
  values[, rows] <- units$mean + units$sd * values[, rows]
  names <- replace(colnames(values), rows, sprintf("prediction[%d]", seq_len(sum(rows))))
  fit$trace <- trace_frame(values, names, control$chains)
  if (is_binary_sparse(fit)) fit$trace$sigma <- NULL
  fit$posterior$sigma <- fit$trace$sigma[fit$trace$sweep > control$warmup]
  fit$sigma <- if (!is_binary_sparse(fit)) sqrt(mean(fit$posterior$sigma^2))
  watched <- setdiff(names(fit$trace), c("chain", "sweep", "slab"))
  fit[c("seed", "control", "convergence")] <- list(
    control$seed, control, sampler_convergence(fit$trace, watched, control, must_vary = FALSE)
  )
  fit
}

sampled_sizes <- function(fit) fit$trace$size[fit$trace$sweep > fit$control$warmup]

warn_ceiling <- function(fit, free) {
  ceiling <- fit$settings$max_size
  kept <- sum(qb_inclusion(fit)[fit$settings$keep])
  share <- mean(sampled_sizes(fit) - kept >= ceiling)
  if (ceiling < free && share > 0.01) {
    warn(
      "{round(100 * share)}% of the draws hold {ceiling} variable{?s}, the most that are allowed.",
      "Raise {.arg max_size}. If most variables matter, use {.fn qb_glm}."
    )
  }
}
