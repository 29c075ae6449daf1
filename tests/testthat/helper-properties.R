# Random cases, each a function of a seed, for test-properties.R and tools/fuzz.R. Any input must
# give a fit on which everything is finite, or a qb_error; and a well-determined fit must follow a
# change of units or of order.

intensity_families <- c("poisson", "negative_binomial", "itakura_saito")

pick <- function(...) list(...)[[sample.int(...length(), 1)]]

pick_from <- function(values) values[[sample.int(length(values), 1)]]

chance <- function(probability) runif(1) < probability

sometimes <- function(value, probability = 0.2) if (chance(probability)) value

is_installed <- function(package) nzchar(system.file(package = package))

choices_of <- function(verb, arg) eval(formals(verb)[[arg]])

# Generators ---------------------------------------------------------------------------------------

random_unit <- function() pick(1, 1, 1e-8, 1e8, 10^runif(1, -8, 8))

in_random_units <- function(values) random_unit() * (values + pick(0, 0, 0, 3, 1e6))

random_values <- function(count) {
  in_random_units(pick(
    rnorm(count), rnorm(count), rexp(count), sample(5, count, TRUE), rbinom(count, 1, 0.2),
    rep(pick(0, 1, -2), count), replace(rnorm(count), sample.int(count, 1), 1e4)
  ))
}

random_product <- function(rows, cols, rank, draw, sd) {
  matrix(draw(rows * rank), rows) %*% matrix(draw(rank * cols), rank) + rnorm(rows * cols, sd = sd)
}

random_holes <- function(y) {
  i <- row(y)
  j <- col(y)
  pick(
    FALSE, runif(length(y)) < 0.2, runif(length(y)) < runif(1), i == 1 | j == ncol(y), j == 1,
    seq_along(y) != sample.int(length(y), 1), (i + j) %% 2 == 0, i %% 3 == 0, i != j, i < j,
    (i > nrow(y) / 2) != (j > ncol(y) / 2), i > 1 & j > 1
  )
}

random_matrix <- function(draw) {
  sizes <- replicate(2, pick(1, 2, 3, 5, 8, 12, sample(16:24, 1)))
  product <- random_product(sizes[1], sizes[2], sample(3, 1), draw, pick(0, 0.01, 0.3))
  y <- matrix(pick(in_random_units(product), random_values(prod(sizes))), sizes[1])
  if (chance(0.15)) y <- y * rep(replicate(sizes[2], random_unit()), each = sizes[1])
  if (chance(0.4)) dimnames(y) <- list(paste0("r", sample(nrow(y))), paste("c", sample(ncol(y))))
  if (chance(0.02)) y[sample.int(length(y), 1)] <- pick(Inf, NaN)
  replace(y, random_holes(y), NA)
}

random_frame_class <- function(table) {
  package <- pick("base", "base", "tibble", "data.table")
  if (!is_installed(package)) package <- "base"
  switch(package,
    base = table, tibble = tibble::as_tibble(table), data.table = data.table::as.data.table(table)
  )
}

random_matrix_class <- function(y) {
  stored <- which(!is.na(y), arr.ind = TRUE)
  switch(pick("plain", "plain", "frame", "labelled", "table", "Matrix", "sparse", "whole", "flags"),
    plain = y,
    frame = random_frame_class(as.data.frame(y)),
    labelled = data.frame(label = paste("row", seq_len(nrow(y))), y, flag = chance(0.5)),
    table = as.table(y),
    Matrix = Matrix::Matrix(y, sparse = chance(0.5)),
    sparse = Matrix::sparseMatrix(
      stored[, 1], stored[, 2], x = y[stored], dims = dim(y), repr = pick("C", "T", "R")
    ),
    whole = array(rank(y, "keep", "min"), dim(y), dimnames(y)),
    flags = y > stats::median(y, na.rm = TRUE)
  )
}

# A function that turns indices into IDs of some type.
random_id_type <- function() {
  pick(
    identity, factor, as.character, function(k) k * 1e5, function(k) -k / 2,
    function(k) sprintf("caf\u00e9 {%d}", k), function(k) factor(k, 30:0),
    function(k) as.Date("2020-01-01") + k,
    if (is_installed("bit64")) function(k) (bit64::as.integer64(2)^60L + 1:30)[k] else identity
  )
}

random_long_table <- function(y, ids) {
  cells <- which(!is.na(y) | chance(0.2))
  cells <- cells[sample.int(length(cells), replace = chance(0.3))]
  table <- data.frame(user = ids[[1]](row(y)[cells]), item = ids[[2]](col(y)[cells]))
  table$rating <- y[cells]
  random_frame_class(table)
}

random_column <- function(count) {
  pick(
    random_values(count), random_values(count), rnorm(count), seq_len(count), runif(count) < 0.5,
    sample(letters[1:3], count, TRUE), factor(sample(4, count, TRUE), 1:5)
  )
}

random_columns <- function(count, columns = pick(1, 1, 2, 3, 5)) {
  table <- list2DF(replicate(columns, random_column(count), simplify = FALSE))
  names(table) <- paste0("x", seq_len(columns))
  if (chance(0.15)) table$twin <- table$x1
  if (chance(0.15)) table$x1[sample.int(count, ceiling(count / 10))] <- NA
  table
}

random_row_count <- function() pick(1, 2, 3, 6, 12, 25, 40, 60)

# Follows the first column, often so closely that it separates two classes.
random_signal <- function(table) {
  rank(table[[1]]) / nrow(table) - 0.5 + rnorm(nrow(table), sd = pick(0, 0.3, 3))
}

random_classes <- function(signal) {
  pick(
    signal > 0, as.double(signal > 0), factor(signal > 0.3, c(TRUE, FALSE)),
    ifelse(signal > 0, "yes", "no")
  )
}

random_formula <- function() pick(y ~ ., y ~ ., y ~ ., y ~ . - 1, y ~ 1, y ~ .^2)

random_covariance <- function(method) {
  if (method %in% c("ep", "smc")) "full" else pick_from(choices_of(qb_glm, "covariance"))
}

brief_control <- function(method) {
  if (method == "smc") {
    return(qb_control(threads = 1, seed = 1, progress = FALSE, chains = 2, iterations = 200))
  }
  sampling <- method %in% c("gibbs", "mcmc")
  qb_control(
    threads = 1, seed = sample.int(1e6, 1), progress = FALSE, chains = pick(1, 2),
    iterations = if (sampling) pick(4, 20, 40) else pick(1, 10, 40, 40)
  )
}

random_lowrank_options <- function(method, y) {
  c(
    pick(NULL, NULL, list(rank = pick(0, 1, 2, min(dim(y)))), list(max_rank = pick(0, 1, 50))),
    sometimes(list(alpha = pick(0.05, 0.5, 2, "auto"))),
    sometimes(list(sigma = pick(0.01, 1) * max(abs(y), 1e-8, na.rm = TRUE)), 0.1),
    list(method = method, control = brief_control(method))
  )
}

# Checks -------------------------------------------------------------------------------------------

fault <- function(...) stop(..., call. = FALSE)

numbers_in <- function(x) {
  if (isS4(x)) x <- Matrix::as.matrix(x)
  if (is.list(x)) unlist(lapply(x, numbers_in)) else if (is.numeric(x) && !is.object(x)) c(x)
}

# Once there is a fit, even a clear error is a fault. Only an overflow that is warned of is not.
must_be_finite <- function(code) {
  what <- deparse1(substitute(code))
  value <- tryCatch(
    code,
    qb_overflow = function(warning) NULL,
    error = function(error) fault(what, ": ", conditionMessage(error))
  )
  if (!all(is.finite(numbers_in(value)))) fault(what, " is not finite")
  invisible(value)
}

must_be_intervals <- function(code) {
  intervals <- eval.parent(substitute(must_be_finite(code)))
  if (any(intervals$se < 0 | intervals$lwr > intervals$upr)) fault("an interval is inside out")
}

must_print <- function(x) {
  text <- must_be_finite(utils::capture.output(print(x)))
  if (any(grepl("NaN", text))) fault("it prints NaN: ", grep("NaN", text, value = TRUE)[1])
}

may_refuse <- function(code) tryCatch(code, qb_error = function(error) NULL)

# `tolerance` is a share of the size of `expected`, both as root mean squares.
must_match <- function(actual, expected, tolerance, what) {
  gap <- sqrt(sum((actual - expected)^2) / sum(expected^2))
  if (!isTRUE(gap <= tolerance)) fault(what, " moved the fit by ", signif(gap, 2))
}

check_lowrank_uses <- function(fit, cells) {
  must_print(summary(fit))
  must_be_finite(qb_factors(fit))
  must_be_finite(generics::augment(fit))
  must_be_finite(if (is.null(fit$data$axes[[1]]$blank)) fitted(fit) else predict(fit))
  must_be_finite(simulate(fit, 2))
  must_be_finite(predict(fit, cells))
  if (fit$method == "map") {
    return(invisible())
  }
  must_be_intervals(predict(fit, cells, pick("credible", "prediction")))
  must_be_finite(unclass(posterior::as_draws(fit, ndraws = 3)))
}

# The imputed table, less its blank rows and as many blank columns as the fit never saw.
filled_columns <- function(fit, x) {
  x <- if (fit$data$source == "long") x
  table <- if (chance(0.2)) qb_impute(fit, 2, x)[[2]] else qb_impute(fit, newdata = x)
  table <- table[setdiff(seq_len(nrow(table)), unrecorded_rows(fit$data)), , drop = FALSE]
  columns <- if (is.data.frame(table)) as.list(table) else split(c(table), col(table))
  columns <- Filter(is.numeric, columns)
  blank <- which(vapply(columns, function(column) all(is.na(column)), NA))
  unseen <- fit$data$axes[[2]]$size - length(fit$data$axes[[2]]$used)
  columns[setdiff(seq_along(columns), head(blank, unseen))]
}

check_completion_uses <- function(fit, cells, x) {
  check_lowrank_uses(fit, cells)
  must_be_finite(qb_recommend(fit, n = 2, by = pick("mean", "lower", "upper", "draw")))
  must_be_finite(filled_columns(fit, x))
  must_be_intervals(predict(qb_project(fit, x, control = fit$control), cells, "prediction"))
}

check_parametric_uses <- function(fit) {
  must_print(summary(fit))
  must_be_finite(list(coef(fit), vcov(fit), confint(fit), generics::tidy(fit)))
  must_be_finite(unclass(posterior::as_draws(fit, ndraws = 3)))
}

# Any input ----------------------------------------------------------------------------------------

random_completion_options <- function(method, y) {
  c(
    random_lowrank_options(method, y), sometimes(list(offsets = FALSE)),
    sometimes(list(pattern = TRUE)), sometimes(list(scale = chance(0.7))),
    sometimes(list(noise = pick("shared", "rows", "columns", "both")))
  )
}

any_wide_completion <- function(method) {
  y <- random_matrix(rnorm)
  x <- random_matrix_class(y)
  options <- random_completion_options(method, y)
  options$row_covariates <- sometimes(random_columns(nrow(y)), 0.15)
  options$col_covariates <- sometimes(random_columns(ncol(y)), 0.15)
  fit <- do.call(qb_complete, c(list(x), options))
  check_completion_uses(fit, arrayInd(seq_along(fitted(fit)), dim(fitted(fit))), x)
}

any_long_completion <- function(method) {
  y <- random_matrix(rnorm)
  ids <- list(random_id_type(), random_id_type())
  x <- random_long_table(y, ids)
  options <- random_completion_options(method, y)
  users <- ids[[1]](seq_len(nrow(y) + 1))
  options$row_covariates <- sometimes(data.frame(user = users, random_columns(length(users))))
  fit <- do.call(qb_complete, c(list(rating ~ user + item, x), options))
  items <- ids[[2]](sample(30, length(users), TRUE))
  check_completion_uses(fit, data.frame(user = users, item = items), x)
}

any_completion <- function(method) pick(any_wide_completion, any_long_completion)(method)

any_nmf <- function(method) {
  y <- random_matrix(rexp)
  x <- random_matrix_class(y)
  options <- random_lowrank_options(method, y)
  options$prior <- sometimes(qb_prior_nmf(
    pick_from(choices_of(qb_prior_nmf, "entries")), pick_from(choices_of(qb_prior_nmf, "scales"))
  ), 0.4)
  options$known <- sometimes(random_unit() * rexp(ncol(y)), 0.1)
  if (runif(1) < 0.4) {
    options[c("prior", "sigma")] <- NULL
    options$family <- pick_from(intensity_families)
  } else {
    options$weights <- sometimes(array(rlnorm(length(y), 0, 2), dim(y)), 0.2)
  }
  fit <- do.call(qb_nmf, c(list(x), options))
  check_lowrank_uses(fit, arrayInd(seq_along(fitted(fit)), dim(fitted(fit))))
  if (any(unlist(qb_factors(fit)) < 0)) fault("a factor is negative")
  if (method != "map") must_be_intervals(confint(fit, pick("u", "v")))
  must_be_finite(qb_factors(qb_project(fit, x, control = brief_control(method))))
}

any_glm <- function(method) {
  table <- random_columns(random_row_count())
  signal <- random_signal(table)
  family <- pick(gaussian(), gaussian(), binomial(), binomial("probit"), poisson())
  table$y <- switch(family$family,
    gaussian = pick(in_random_units(signal), random_values(nrow(table))),
    binomial = random_classes(signal),
    poisson = rpois(nrow(table), pick(0.01, 3, 3, 1e6) * exp(signal / 3))
  )
  fit <- do.call(qb_glm, c(
    list(random_formula(), random_frame_class(table), family, method),
    list(covariance = random_covariance(method), control = brief_control(method)),
    sometimes(list(alpha = pick(0.05, 0.5, 2, "auto"))),
    sometimes(list(weights = sample(0:3, nrow(table), TRUE))),
    sometimes(list(prior = qb_prior_normal(sd = 1)), 0.1)
  ))
  check_parametric_uses(fit)
  rows <- head(stats::na.omit(table), 5)
  must_be_intervals(predict(fit, rows, interval = "credible"))
  must_be_intervals(predict(fit, rows, interval = "prediction"))
  # A row of weight 0 is not kept.
  used <- which(weights(fit) %||% rep(1, length(fitted(fit))) > 0)
  must_be_finite(list(fitted(fit)[used], residuals(fit)[used], simulate(fit, 2)[used, ]))
  must_be_finite(generics::augment(fit))
}

any_learner <- function(loss) {
  table <- random_columns(random_row_count())
  signal <- random_signal(table)
  table$y <- if (loss %in% c("quantile", "squared")) {
    pick(in_random_units(signal), random_values(nrow(table)))
  } else {
    random_classes(signal)
  }
  fit <- do.call(qb_learn, c(
    list(random_formula(), random_frame_class(table), loss),
    list(lambda = sometimes(10^runif(1, -2, 4))),
    list(certify = chance(0.7), estimator = pick_from(choices_of(qb_learn, "estimator"))),
    list(covariance = pick_from(choices_of(qb_learn, "covariance")), control = brief_control("vb")),
    if (loss == "quantile") list(quantile = pick(0.5, 0.01, 0.9))
  ))
  check_parametric_uses(fit)
  rows <- stats::na.omit(table)
  must_be_intervals(predict(fit, rows, interval = "credible"))
  if (anyNA(must_be_finite(predict(fit, rows)))) fault("a prediction is NA")
  must_be_finite(generics::augment(fit))
  certificate <- may_refuse(qb_certify(fit, method = pick_from(choices_of(qb_certify, "method"))))
  # A rule that is fixed has no divergence, and too few rows show no dependence.
  if (isTRUE(certificate$held_out)) certificate[c("kl", "seen")] <- NULL
  must_be_finite(certificate)
}

# Linear regression with known noise, as a model of the user's own.
fit_own_regression <- function(x, y, sd, prior_sd, ...) {
  qb_model(
    function(theta) -drop((y - x %*% theta) / sd)^2 / 2,
    function(theta) crossprod(x, y - x %*% theta) / sd^2,
    double(ncol(x)), prior = qb_prior_normal(sd = prior_sd), ...
  )
}

any_model <- function(method) {
  count <- random_row_count()
  x <- matrix(replicate(sample(3, 1), pick(rnorm(count), random_values(count))), count)
  y <- random_values(count)
  size <- max(abs(y), 1e-8)
  check_parametric_uses(fit_own_regression(
    x, y, size * pick(1, 0.01), pick(10, size), method = method, alpha = pick(1, 0.05),
    covariance = random_covariance(method), control = brief_control(method)
  ))
}

any_aggregate <- function(loss) {
  count <- random_row_count()
  classify <- loss %in% c("log", "zero_one")
  y <- if (classify) random_classes(rnorm(count)) else random_values(count)
  candidate <- function() {
    if (classify) pick(runif(count), y, rep(0.5, count)) else pick(y, random_values(count))
  }
  table <- list2DF(replicate(pick(1, 2, 6), candidate(), simplify = FALSE))
  names(table) <- paste("model", seq_along(table))
  x <- pick(table, as.list(table), random_frame_class(table), unname(data.matrix(table)))
  fit <- qb_aggregate(
    x, y, loss,
    lambda = sometimes(random_unit()), prior = sometimes(sample(0:3, ncol(table), TRUE))
  )
  must_match(sum(coef(fit)), 1, 1e-12, "rounding")
  must_print(fit)
  if (anyNA(must_be_finite(predict(fit, x)))) fault("a prediction is NA")
  must_be_finite(generics::augment(fit))
}

# Units and order ----------------------------------------------------------------------------------

settled_control <- function(method) {
  iterations <- switch(method, gibbs = 200, mcmc = 600)
  chains <- if (method == "smc") 2 else 1
  qb_control(threads = 1, seed = 1, progress = FALSE, chains = chains, iterations = iterations)
}

# Random methods differ by their Monte Carlo error, and the others by where they stop.
is_random <- function(method) method %in% c("gibbs", "mcmc", "svb", "smc")

steady_lowrank <- function(verb, method, draw, shift) {
  y <- random_product(sample(20:30, 1), sample(14:20, 1), 2, draw, 0.1)
  y[runif(length(y)) < pick(0, 0.15)] <- NA
  means <- function(x) fitted(verb(x, method, rank = 2, control = settled_control(method)))
  expected <- means(y)
  unit <- 10^runif(1, -8, 8)
  tolerance <- if (is_random(method)) 0.05 else 0.01
  must_match(means(unit * (y + shift)) / unit - shift, expected, tolerance, "rescaling")
  rows <- sample(nrow(y))
  cols <- sample(ncol(y))
  must_match(means(y[rows, cols]), expected[rows, cols], tolerance, "reordering")
}

steady_completion <- function(method) steady_lowrank(qb_complete, method, rnorm, pick(0, 1e6))

steady_nmf <- function(method) steady_lowrank(qb_nmf, method, rexp, 0)

steady_table <- function(count = 120) {
  table <- data.frame(a = rnorm(count), b = runif(count), g = rep_len(c("u", "v", "w"), count))
  transform(table, y = a - 2 * b + (g == "v") + 0.5)
}

# Fits `scores(table)` again with the columns, and perhaps the response, in other units.
must_follow_table <- function(scores, table, response_unit, tolerance, reorder = TRUE) {
  expected <- scores(table)
  moved <- transform(table, a = random_unit() * (a + pick(0, 1e5)), b = -random_unit() * b)
  moved$y <- response_unit * moved$y
  must_match(scores(moved) / response_unit, expected, tolerance, "rescaling")
  rows <- if (reorder) sample(nrow(table)) else seq_len(nrow(table))
  must_match(scores(table[rows, rev(names(table))]), expected[rows], tolerance, "reordering")
}

steady_glm <- function(method) {
  family <- pick(gaussian(), binomial(), binomial("probit"), poisson())
  table <- steady_table()
  table$y <- switch(family$family,
    gaussian = table$y + rnorm(nrow(table)),
    binomial = rbinom(nrow(table), 1, plogis(table$y)),
    poisson = rpois(nrow(table), exp(table$y))
  )
  scores <- function(x) predict(qb_glm(y ~ ., x, family, method, control = settled_control(method)))
  unit <- if (family$family == "gaussian") random_unit() else 1
  must_follow_table(scores, table, unit, if (is_random(method)) 0.15 else 1e-3)
}

steady_learner <- function(loss) {
  table <- transform(steady_table(), y = y + rnorm(length(y), sd = 0.5))
  numeric <- loss %in% c("quantile", "squared")
  if (!numeric) table$y <- sign(table$y)
  scores <- function(x) {
    fit <- qb_learn(
      y ~ ., x, loss, lambda = if (!numeric) 60, certify = FALSE, control = settled_control("vb")
    )
    scores <- predict(fit, type = "score")
    if (loss == "auc") scores - mean(scores) else scores
  }
  # The AUC is estimated from some of the pairs, and the order of the rows decides which.
  must_follow_table(scores, table, if (numeric) random_unit() else 1, 0.01, loss != "auc")
}

steady_model <- function(method) {
  x <- cbind(1, rnorm(40))
  y <- drop(x %*% c(1, -2)) + rnorm(40)
  exact <- drop(solve(crossprod(x) + diag(2) / 100, crossprod(x, y)))
  unit <- random_unit()
  rows <- sample(40)
  fit <- fit_own_regression(
    x[rows, ], unit * y[rows], unit, 10 * unit, method = method, control = settled_control(method)
  )
  must_match(coef(fit) / unit, exact, 0.05, "rescaling and reordering")
}

steady_aggregate <- function(loss) {
  y <- rbinom(30, 1, 0.5)
  x <- matrix(runif(120), 30)
  unit <- if (loss %in% c("squared", "absolute")) random_unit() else 1
  rows <- sample(30)
  # A search on an energy finds its least to the square root of the rounding error.
  moved <- qb_aggregate(unit * x[rows, 4:1], unit * y[rows], loss)
  must_match(rev(coef(moved)), coef(qb_aggregate(x, y, loss)), 1e-6, "rescaling and reordering")
}

# Running a case -----------------------------------------------------------------------------------

# Each verb's `variants`, and its two checks as functions of one of them.
property_verbs <- function() {
  verb <- function(variants, any, steady) list(variants = variants, any = any, steady = steady)
  list(
    qb_complete = verb(
      choices_of(quasibayes:::qb_complete.default, "method"), any_completion, steady_completion
    ),
    qb_nmf = verb(choices_of(qb_nmf, "method"), any_nmf, steady_nmf),
    qb_glm = verb(choices_of(qb_glm, "method"), any_glm, steady_glm),
    qb_model = verb(choices_of(qb_model, "method"), any_model, steady_model),
    qb_learn = verb(choices_of(qb_learn, "loss"), any_learner, steady_learner),
    qb_aggregate = verb(choices_of(qb_aggregate, "loss"), any_aggregate, steady_aggregate),
    qb_sparse = verb(c("linear", "additive", "index"), any_sparse, steady_sparse),
    qb_mixture = verb("gibbs", any_mixture, steady_mixture),
    tensor = verb(c("vb", "gibbs"), any_tensor, steady_tensor),
    completion = verb(drawn_families, any_family_completion, steady_family_completion),
    qb_impute = verb(c("best", "random"), any_imputer, steady_imputer),
    regression = verb(regression_families, any_family_regression, steady_family_regression),
    series = verb(c("vb", "gibbs"), any_series, steady_series),
    qb_effect = verb("vb", any_effect, steady_effect),
    attribution = verb(c("poisson", "negative_binomial"), any_attribution, steady_attribution),
    sandwich = verb(c("gaussian", "binomial", "poisson"), any_sandwich, steady_sandwich),
    blend = verb(c("squared", "absolute"), any_blend, steady_blend)
  )
}

# The `outcome` is "fit", "clear error" or "fault", and the last two have a `message`. A warning
# that is not the package's own is a fault, and so is a refusal of the steady check's sound data.
run_property <- function(verb, property, variant, seed) {
  withr::local_seed(seed)
  ended <- function(outcome) function(why) list(outcome = outcome, message = conditionMessage(why))
  tryCatch(
    {
      suppressWarnings(suppressMessages(verb[[property]](variant), "qb_note"), "qb_warning")
      list(outcome = "fit")
    },
    qb_error = ended(if (property == "any") "clear error" else "fault"),
    error = ended("fault"), warning = ended("fault")
  )
}

# The case that a seed stands for in a long run. Steady checks cost more, so they come up less.
seeded_property <- function(seed, verbs = property_verbs()) {
  withr::local_seed(-seed)
  name <- pick_from(rep(names(verbs), c(6, 4, 4, 1, 3, 1, 3, 2, 2, 4, 2, 2, 3, 1, 2, 2, 1)))
  list(
    verb = name, property = if (chance(0.08)) "steady" else "any",
    variant = pick_from(verbs[[name]]$variants)
  )
}
