# Every verb on every kind of fit, for test-verbs.R and the table in docs/architecture.md.

# Each kind has its `fit`, `new` rows to project or predict, and the `cells` that predict() takes.
verb_subjects <- function() {
  y <- fixture_matrix()
  ratings <- fixture_ratings()
  brief <- qb_control(seed = 1, iterations = 40, chains = 2)
  of <- function(fit, cells = NULL, new = cells) list(fit = fit, cells = cells, new = new)
  counts <- unname(unclass(occupationalStatus))
  pairs <- cbind(1:2, 2:1)
  guesses <- cbind(a = mtcars$wt, b = mtcars$drat)
  suppressWarnings(suppressMessages(list(
    completion = of(qb_complete(y, ordered = FALSE), pairs, y[1:2, ]),
    series = of(qb_complete(y, ordered = 1), pairs, y[1:2, ]),
    ordinal = of(qb_complete(stars ~ user + item, ratings, family = "ordinal"), ratings[1:9, ]),
    counts = of(qb_complete(counts, family = "poisson", ordered = FALSE), pairs, counts[1:2, ]),
    clicks = of(qb_complete(~ user + item, ratings[ratings$liked, ]), ratings[1:9, ]),
    tensor = of(qb_complete(array(y, c(7, 6, 3)), ordered = FALSE), cbind(pairs, 1)),
    NMF = of(qb_nmf(y), pairs, y[1:2, ]),
    `count NMF` = of(qb_nmf(round(y), family = "poisson"), pairs, round(y[1:2, ])),
    glm = of(qb_glm(mpg ~ wt, mtcars), mtcars),
    rule = of(qb_learn(am ~ wt, mtcars, control = qb_control(seed = 1)), mtcars),
    model = of(qb_model(function(x, y) dnorm(y, x, log = TRUE), start = 0, data = 1:9 / 9)),
    sparse = of(qb_sparse(mpg ~ wt + qsec, mtcars, control = brief), mtcars),
    aggregate = of(qb_aggregate(guesses, mtcars$gear), guesses),
    mixture = of(qb_mixture(faithful[1:40, ], control = brief), faithful[1:2, ]),
    effect = of(qb_effect(weight ~ Chick + Time, ChickWeight, Diet == 3 & Time > 18)),
    imputer = of(qb_imputer(fixture_table()), fixture_table())
  )))
}

verb_calls <- alist(
  print = capture.output(print(fit)), summary = capture.output(print(summary(fit))),
  plot = list(plot(fit)), predict = predict(fit, cells),
  `predict(interval)` = predict(fit, cells, interval = "credible"),
  fitted = fitted(fit), residuals = residuals(fit), simulate = simulate(fit), coef = coef(fit),
  vcov = vcov(fit), confint = confint(fit), sigma = sigma(fit), nobs = nobs(fit),
  weights = weights(fit), formula = formula(fit), logLik = logLik(fit),
  deviance = deviance(fit), tidy = generics::tidy(fit),
  glance = generics::glance(fit), augment = generics::augment(fit),
  as_draws = posterior::as_draws_df(fit), loo = loo::loo(fit), qb_rank = qb_rank(fit),
  qb_factors = qb_factors(fit), qb_components = qb_components(fit),
  qb_project = fitted(qb_project(fit, new)), qb_recommend = qb_recommend(fit, n = 1),
  qb_similar = qb_similar(fit), qb_impute = qb_impute(fit), qb_validate = qb_validate(fit, 2),
  qb_inclusion = qb_inclusion(fit), qb_evidence = qb_evidence(fit), qb_certify = qb_certify(fit)
)

# The value, or the condition that was raised.
verb_result <- function(call, subject) {
  withr::local_pdf(NULL)
  withr::local_seed(1)
  tryCatch(suppressWarnings(suppressMessages(eval(call, subject, globalenv()))), error = identity)
}

# "yes" for an answer, "-" for a refusal of the package's own, and otherwise what went wrong.
verb_table <- function(subjects = verb_subjects()) {
  outcome <- function(call, subject) {
    result <- verb_result(call, subject)
    if (inherits(result, "error")) {
      return(if (inherits(result, "qb_error")) "-" else conditionMessage(result))
    }
    if (length(result) > 0) "yes" else "nothing"
  }
  vapply(subjects, function(subject) vapply(verb_calls, outcome, "", subject), names(verb_calls))
}
