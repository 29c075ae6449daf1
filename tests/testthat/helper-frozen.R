# Seeded answers of every model and family, which a change of design must leave as they are.
# tools/freeze.R stores them anew, after a change that is meant to alter them.

frozen_fits <- function() {
  ratings <- fixture_ratings()
  y <- fixture_matrix()
  counts <- round(abs(y))^2
  cube <- array(ratings$score[1:378], c(9, 7, 6))
  apart <- replace(volcano[1:40, 1:30], outer(1:40 > 20, 1:30 > 15, xor), NA)
  control <- function(method) {
    do.call(qb_control, c(list(seed = 1), if (method == "gibbs") list(iterations = 24, chains = 2)))
  }
  by <- function(methods, fit) lapply(stats::setNames(nm = methods), \(m) fit(m, control(m)))
  both <- c("vb", "gibbs")
  wide <- function(verb, x, ...) function(method, control) verb(x, method, control = control, ...)
  long <- function(formula, ...) {
    function(method, control) plain(formula, ratings, method, control = control, ...)
  }
  plain <- function(...) qb_complete(..., ordered = FALSE)
  users <- data.frame(user = 1:32, age = sin(1:32))
  unlist(recursive = FALSE, list(
    matrix = by(c(both, "svb"), wide(plain, y)),
    frame = by(both, wide(plain, data.frame(y, same = 1))),
    units = by("vb", wide(plain, fixture_units())),
    cooled = by("vb", wide(plain, y, alpha = "auto", bounds = c(0, 40))),
    apart = by(both, wide(plain, apart)),
    described = by(both, long(score ~ user + item, row_covariates = users, pattern = TRUE)),
    # With an order, rounding decides in which round Student's sites count as settled.
    student = by(both, long(score ~ user + item, family = "student")),
    binomial = by(both, family_fixtures$binomial),
    ordinal = by(both, family_fixtures$ordinal), timed = by(both, family_fixtures$timed),
    weighted = by("vb", family_fixtures$weighted), clicks = by("vb", family_fixtures$clicks),
    tensor = by(both, wide(plain, cube)), dated = by("vb", long(score ~ user + item + day)),
    series = by(both, wide(qb_complete, y, ordered = 1)),
    nmf = by(c(both, "map"), wide(qb_nmf, y)),
    nmf_cooled = by("vb", wide(qb_nmf, y, alpha = "auto", weights = row(y))),
    poisson = by(both, wide(qb_nmf, counts, family = "poisson")),
    overdispersed = by(both, wide(qb_nmf, counts, family = "negative_binomial")),
    powers = by("vb", wide(qb_nmf, counts, family = "itakura_saito"))
  ))
}

# What a fit does not offer is left out.
frozen_factor_answers <- function(fit) {
  long <- fit$data$source == "long"
  modes <- seq_along(qb_factors(fit))
  cells <- sapply(modes, function(k) (1:6 * k) %% 6 + 1)
  if (long) cells <- fixture_ratings()[1:12 * 30, ]
  new <- if (long) fixture_ratings()[fixture_ratings()$user < 3, ] else head(fitted(fit), 2)
  answers <- alist(
    fitted = fitted(fit), factors = qb_factors(fit), sigma = sigma(fit),
    credible = predict(fit, cells, "credible"), prediction = predict(fit, cells, "prediction"),
    simulated = simulate(fit, seed = 1)[[1]][1:9], lists = qb_recommend(fit, 1:2, 3),
    projected = qb_factors(qb_project(fit, new, control = qb_control(seed = 1)))$u
  )
  Filter(Negate(is.null), lapply(answers, function(answer) {
    tryCatch(eval(answer), qb_error = function(error) NULL)
  }))
}

frozen_answers <- function() {
  seeded <- qb_control(seed = 1)
  learn <- function(formula, loss) coef(qb_learn(formula, mtcars, loss, control = seeded))
  suppressWarnings(suppressMessages(c(lapply(frozen_fits(), frozen_factor_answers), list(
    regression = list(
      gaussian = confint(qb_glm(mpg ~ wt, mtcars)),
      student = coef(qb_glm(mpg ~ wt, mtcars, "student")),
      logit = coef(qb_glm(am ~ wt, mtcars, binomial(), "mcmc", control = seeded)),
      probit = coef(qb_glm(am ~ wt, mtcars, binomial("probit"), "ep")),
      poisson = coef(qb_glm(carb ~ wt, mtcars, poisson())),
      overdispersed = coef(qb_glm(carb ~ wt, mtcars, "negative_binomial")),
      gamma = coef(qb_glm(mpg ~ wt, mtcars, Gamma("log"))),
      ordinal = coef(qb_glm(gear ~ wt, mtcars, "ordinal"))
    ),
    rules = c(
      lapply(c(zero_one = "zero_one", hinge = "hinge", auc = "auc"), learn, formula = am ~ wt),
      lapply(c(quantile = "quantile", squared = "squared"), learn, formula = mpg ~ wt)
    ),
    others = list(
      sparse = coef(qb_sparse(mpg ~ ., mtcars, control = seeded)),
      mixture = fitted(qb_mixture(faithful, control = seeded)),
      imputed = qb_impute(fixture_table()),
      tables = withr::with_seed(1, qb_impute(fixture_table(), times = 2))[[2]]$Ozone,
      aggregate = coef(qb_aggregate(cbind(a = mtcars$wt, b = mtcars$drat), mtcars$gear))
    )
  ))))
}
