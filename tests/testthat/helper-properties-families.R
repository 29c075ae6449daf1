# Random cases for the families of completion, time, clicks, the imputer and the families of
# regression. helper-properties.R has the generators and the checks.

drawn_families <- c(
  "student", "binomial", "ordinal", "poisson", "negative_binomial", "time", "implicit"
)

# Values of the family's kind that follow a `signal`.
family_values <- function(signal, family) {
  count <- length(signal)
  switch(family,
    binomial = signal + rlogis(count) > 0,
    ordinal = findInterval(signal + rlogis(count), c(-1, 0, 1)),
    poisson = , negative_binomial = ,
    implicit = rpois(count, pick(0.2, 3, 300) * exp(tanh(signal))),
    Gamma = random_unit() * rgamma(count, 3) * exp(tanh(signal)),
    random_unit() * (signal + 0.1 * rt(count, 3))
  )
}

# Some of the cells of a matrix or, where the family allows, of a tensor.
random_family_table <- function(sizes, family, kept) {
  table <- expand.grid(
    stats::setNames(lapply(sizes, seq_len), c("user", "item", "wave")[seq_along(sizes)])
  )
  signal <- 2 * c(Reduce(`%o%`, lapply(sizes, rnorm)))
  table$y <- family_values(signal, family)
  table$day <- as.Date("2020-01-01") + sample(4, nrow(table), TRUE)
  table[runif(nrow(table)) < kept, ]
}

complete_family <- function(table, family, ...) {
  formula <- if (is.null(table$wave)) y ~ user + item else y ~ user + item + wave
  if (family == "time") {
    return(qb_complete(formula, table, ..., time = "day"))
  }
  qb_complete(formula, table, ..., family = family)
}

any_family_completion <- function(family) {
  modes <- if (family %in% c("time", "implicit")) 2 else pick(2, 2, 3)
  table <- random_family_table(replicate(modes, pick(2, 3, 5, 12)), family, pick(1, 0.7, 0.3))
  sampled <- family %in% c("student", "binomial", "ordinal", "time") && chance(0.3)
  method <- if (sampled) "gibbs" else "vb"
  fit <- complete_family(table, family, method, control = brief_control(method))
  must_print(summary(fit))
  factors <- qb_factors(fit, offsets = family != "implicit")
  must_be_finite(list(factors, generics::augment(fit), fitted(fit)))
  must_be_intervals(predict(fit, table, "credible"))
  if (modes == 2) must_be_finite(list(qb_recommend(fit, n = 2), fitted(qb_project(fit, table))))
  if (family != "implicit") {
    # A t with two degrees of freedom or fewer has no finite variance.
    has_variance <- family != "student" || family_parameters(fit)$df > 2
    must_be_intervals(predict(fit, table, "prediction")[c("fit", "lwr", "upr", "se"[has_variance])])
    must_be_finite(list(simulate(fit, 2), predict(fit, table, at_least = 1)))
  }
}

steady_family_completion <- function(family) {
  table <- random_family_table(c(30, 20), family, 0.9)
  means <- function(rows) {
    predict(complete_family(rows, family, rank = 1, alpha = 1), table)
  }
  must_match(means(table[sample(nrow(table)), ]), means(table), 0.02, "reordering")
}

any_imputer <- function(tables) {
  table <- random_columns(pick(6, 12, 25, 60), pick(2, 3, 5))
  holes <- lapply(table, function(column) runif(length(column)) < pick(0, 0.1, 0.4))
  table[] <- Map(function(column, holes) replace(column, holes, NA), table, holes)
  filled <- if (tables == "best") qb_impute(table) else qb_impute(table, 2)[[2]]
  kept <- mapply(function(old, new) identical(old[!is.na(old)], new[!is.na(old)]), table, filled)
  if (!all(kept)) fault("an observed value changed")
  must_be_finite(Map(function(old, new) new[!is.na(new) | !is.na(old)], table, filled))
}

steady_imputer <- function(tables) {
  x <- replace(random_product(60, 4, 2, rnorm, 0.3), 1:20 * 11, NA)
  units <- rep(replicate(4, random_unit()), each = 60)
  fill <- function(x) {
    withr::with_seed(1, if (tables == "best") qb_impute(x) else qb_impute(x, 1)[[1]])
  }
  must_match(fill(x * units) / units, fill(x), 0.01, "rescaling")
}

regression_families <- c("student", "ordinal", "negative_binomial", "Gamma")

any_family_regression <- function(family) {
  table <- random_columns(random_row_count())
  table$y <- family_values(3 * random_signal(table), family)
  method <- pick("vb", "vb", "mcmc")
  fit <- qb_glm(random_formula(), table, family, method, control = brief_control(method))
  check_parametric_uses(fit)
  must_be_intervals(predict(fit, head(stats::na.omit(table), 5), interval = "credible"))
  must_be_finite(list(fitted(fit), residuals(fit), simulate(fit, 2)))
}

steady_family_regression <- function(family) {
  table <- data.frame(x = rnorm(200))
  table$y <- family_values(table$x, family)
  unit <- random_unit()
  slope <- function(rows) coef(qb_glm(y ~ x, rows, family))[["x"]]
  must_match(unit * slope(transform(table, x = unit * x)[200:1, ]), slope(table), 0.01, "rescaling")
}
