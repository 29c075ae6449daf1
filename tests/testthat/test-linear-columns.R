people <- withr::with_seed(1, {
  d <- data.frame(x = rnorm(60), region = rep(c("NA", "EU", "AS"), 20), flag = runif(60) < 0.5)
  transform(d, y = x + 2 * (region == "NA") + rnorm(60, sd = 0.3))
})
seeded <- qb_control(seed = 1)
verbs <- list(
  glm = function(d) qb_glm(y ~ ., d, control = seeded),
  learn = function(d) qb_learn(y ~ ., d, "quantile", control = seeded),
  sparse = function(d) qb_sparse(y ~ ., d, control = seeded)
)
clean <- lapply(verbs, function(verb) verb(people))

expect_clean <- function(d, new = people) {
  for (name in names(verbs)) {
    fit <- quietly(verbs[[name]](d))
    expect_equal(coef(fit), coef(clean[[name]]), label = name)
    expect_equal(unname(predict(fit, new)), unname(fitted(clean[[name]])), label = name)
  }
}

test_that("IDs, empty columns, lone labels and blank rows change nothing", {
  expect_equal(coef(clean$glm), coef(lm(y ~ ., people)), tolerance = 0.01)
  expect_clean(cbind(X = 1:60, people, patient_id = (1:60)^2, empty = NA, site = "north"))
  expect_clean(rbind(people, list(NA, "", NA, NA), list(NA, " ", NA, NA)))
  expect_clean(rbind(people, list(1, "", TRUE, 50)))
  expect_named(coef(qb_glm(y ~ id, cbind(people, id = 1:60))), c("(Intercept)", "id"))
})

test_that("spaces round labels are ignored, in training and in new rows", {
  padded <- transform(people, region = paste0(c("", " "), region, c("", "", "", "  ")))
  expect_clean(padded, padded[, 4:1])
  relevelled <- transform(padded, region = factor(region, unique(region[order(trimws(region))])))
  expect_clean(relevelled)
})

test_that("tibbles, data.tables, integer64 and labelled columns are read as plain ones", {
  for (package in c("tibble", "data.table", "bit64")) skip_if_not_installed(package)
  expect_clean(tibble::as_tibble(people), tibble::as_tibble(people))
  expect_clean(data.table::as.data.table(people), data.table::as.data.table(people))
  whole <- transform(people, x = round(100 * x))
  big <- transform(whole, x = bit64::as.integer64(x))
  coded <- rbind(whole, list(999, "EU", TRUE, 0))
  coded$x <- structure(coded$x, na_values = 999, class = c("haven_labelled_spss", "haven_labelled"))
  for (verb in verbs) {
    expected <- unname(fitted(verb(whole)))
    expect_equal(unname(predict(verb(big), big)), expected)
    expect_equal(unname(fitted(quietly(verb(coded)))), expected)
  }
})

test_that("numbers and dates as text are refused with an example, and so are names", {
  values <- 1000 + 7.3 * 1:60
  texts <- list(
    formatC(values, 1, format = "f", big.mark = ","), paste0("$", 1:60), paste0(1:60, "%"),
    format(as.Date("2020-01-01") + 1:60)
  )
  for (verb in verbs) {
    for (text in texts) {
      expect_error(verb(cbind(people, text)), text[1], fixed = TRUE)
      expect_error(verb(cbind(people, text = factor(text))), "read as text")
    }
    expect_error(verb(cbind(people, who = paste0("p", 1:60))), "y ~ . - who", fixed = TRUE)
  }
  expect_error(qb_aggregate(data.frame(a = texts[[1]]), values), texts[[1]][1], fixed = TRUE)
})

test_that("a constant column leaves the other coefficients, their sds and the noise alone", {
  plain <- qb_glm(y ~ x * region, people)
  constants <- cbind(people, five = 5, site = "north")
  fit <- quietly(qb_glm(y ~ x * region * site + five, constants))
  slopes <- names(coef(plain))[-1]
  expect_equal(confint(fit)[slopes, ], confint(plain)[slopes, ], tolerance = 1e-4)
  expect_equal(sigma(fit), sigma(plain), tolerance = 1e-4)
  expect_equal(
    coef(quietly(qb_glm(y ~ 0 + site + x:site, constants))), coef(qb_glm(y ~ x, people))
  )
})

test_that("a matrix or a table of candidates loses its IDs and blank rows", {
  x <- cbind(a = people$x, b = people$y + people$x^2)
  spoilt <- rbind(cbind(id = 101:160, x), NA)
  for (given in list(spoilt, as.data.frame(spoilt))) {
    fit <- quietly(qb_sparse(given, c(people$y, NA), control = seeded))
    expect_equal(coef(fit), coef(qb_sparse(x, people$y, control = seeded)))
    fit <- quietly(qb_aggregate(given, c(people$y, NA)))
    expect_equal(coef(fit), coef(qb_aggregate(x, people$y)))
  }
  expect_named(qb_inclusion(qb_sparse(spoilt[1:60, ], people$y, keep = "id")), c("id", "a", "b"))
  votes <- data.frame(first = c("yes ", "no", " no", "yes"), second = "yes")
  fit <- quietly(qb_aggregate(votes, c("yes", " no", "no", ""), "zero_one"))
  expect_equal(fit$risks, c(0, 2 / 3))
})

test_that("a sparse model's columns are model.matrix()'s, however the formula is split", {
  withr::local_seed(1)
  wide <- data.frame(
    g = replicate(60, sample(c("u", "v", "w"), 60, TRUE)), people, l = matrix(runif(600) < 0.5, 60)
  )
  formulas <- list(
    y ~ . + I(x^2) - l.3, y ~ region + x + log(x + 9) + flag, y ~ l.1 + x * region + g.1:flag + g.2,
    y ~ (x + flag + region)^2 - x:flag, y ~ poly(x, 2) + x:region - x
  )
  for (formula in formulas) {
    input <- sparse_formula_input(formula, wide, clean$sparse$settings)
    expected <- model.matrix(formula, wide)
    expect_equal(input$x, expected[, -1])
    expect_equal(input$variable, attr(expected, "assign")[-1])
    expect_identical(input$variables, labels(terms(formula, data = wide)))
    fit <- briefly(qb_sparse(formula, wide, control = qb_control(iterations = 20)))
    expect_equal(predict(fit, wide), fitted(fit))
    expect_identical(labels(terms(formula(fit))), input$variables)
  }
})

test_that("a sparse model takes more columns of any kind than one of R's formulas could", {
  withr::local_seed(1)
  flags <- as.data.frame(matrix(runif(40 * 7000) < 0.5, 40))
  flags$y <- 5 * flags$V77 + rnorm(40, sd = 0.1)
  for (formula in list(y ~ ., reformulate(names(flags)[1:7000], "y"))) {
    fit <- briefly(qb_sparse(formula, flags, control = qb_control(iterations = 60)))
    expect_equal(coef(fit)[["V77TRUE"]], 5, tolerance = 0.05)
  }
})

test_that("a design past a limit is refused before it is built", {
  codes <- data.frame(y = sin(1:14000), postcode = paste0("AB", 1:7000))
  before <- gc(reset = TRUE)["Vcells", "used"]
  expect_error(qb_sparse(y ~ ., codes), "postcode has 6999 columns")
  expect_error(qb_glm(y ~ ., codes), "posterior over 7,000")
  expect_lt(8 * (gc()["Vcells", "max used"] - before), 1e8)
  wide <- data.frame(y = 1:3, matrix(0.5, 3, 400))
  for (verb in list(qb_glm, qb_learn, qb_sparse)) expect_error(verb(y ~ .^3, wide), "the limit")
  withr::local_options(quasibayes.memory_limit = 1e7)
  few <- transform(codes, postcode = rep(letters[1:10], 1400))
  expect_error(qb_sparse(y ~ ., few, shape = "additive"), "curves' terms")
  expect_error(qb_sparse(y ~ ., few, control = qb_control(iterations = 1e6)), "The draws")
  expect_error(qb_learn(y > 0 ~ postcode, few, "auc"), "Pairing")
})
