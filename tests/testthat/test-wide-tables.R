# IDs, blank rows and constant columns in the tables of the matrix models, the imputer and mixtures.

table <- withr::with_seed(1, {
  values <- tcrossprod(matrix(rexp(80), 40), matrix(rexp(16), 8)) + rexp(320, 5)
  as.data.frame(replace(values, sample(320, 20), NA))
})
names(table) <- paste0("m", 1:8)
ids <- 7000L + (1:40 * 17L) %% 41L
once <- qb_control(seed = 1)
verbs <- list(
  complete = function(x) fitted(qb_complete(x)),
  matrix = function(x) fitted(qb_complete(as.matrix(x))),
  filled = function(x) qb_impute(qb_complete(x)),
  nmf = function(x) fitted(qb_nmf(x)),
  counts = function(x) fitted(qb_nmf(round(x), family = "poisson")),
  project = function(x) fitted(qb_project(qb_complete(x), x)),
  project_nmf = function(x) fitted(qb_project(qb_nmf(x), x)),
  impute = qb_impute
)
measured <- function(result) unname(as.matrix(as.data.frame(result)[names(table)]))
clean <- lapply(verbs, function(verb) measured(briefly(verb(table))))
clusters <- function(x) fitted(briefly(qb_mixture(x, control = once)))
holds <- function(fit, bytes) length(grepRaw(bytes, serialize(fit, NULL), fixed = TRUE)) > 0

test_that("an ID or a constant column changes nothing for the others", {
  extras <- list(cbind(id = ids, table), cbind(X = 1:40, table), cbind(table, year = 2020))
  for (x in extras) {
    for (name in names(verbs)) {
      expect_equal(measured(briefly(verbs[[name]](x))), clean[[name]], label = name)
    }
    expect_identical(clusters(x), clusters(table))
  }
  labelled <- briefly(qb_impute(qb_complete(cbind(table, site = "a"))))
  expect_equal(measured(labelled), clean$filled)
})

test_that("an ID names the rows, finds their covariates, and comes back", {
  x <- cbind(table, id = ids)
  expect_identical(rownames(qb_factors(quietly(qb_nmf(x)))$u), as.character(ids))
  expect_identical(quietly(qb_impute(x))$id, ids)
  expect_identical(quietly(qb_impute(qb_complete(x)))$id, ids)
  facts <- data.frame(id = ids, size = rowMeans(table, na.rm = TRUE), site = "a")
  fit <- quietly(qb_complete(x, row_covariates = `rownames<-`(facts[40:1, ], NULL)))
  expect_equal(fit$data$axes[[1]]$covariates[, 1], c(scale(facts$size)), tolerance = 0.02)
  expect_named(fit$data$axes[[1]]$coding, "size")
  expect_identical(ncol(fitted(quietly(qb_nmf(cbind(table, id = I(ids)))))), 9L)
})

test_that("a constant column is predicted by its value, and leaves the noise alone", {
  x <- cbind(year = c(NA, rep(2020, 39)), as.matrix(table), none = 0)
  cells <- data.frame(row = "r1", col = c("m1", "year", "none"))
  rownames(x) <- paste0("r", 1:40)
  sparse_nmf <- function(x) qb_nmf(Matrix::Matrix(x, sparse = TRUE))
  sampler <- function(x) qb_complete(x, "gibbs", control = qb_control(seed = 1, iterations = 40))
  for (verb in c(qb_complete, qb_nmf, sparse_nmf, sampler)) {
    fits <- list(briefly(verb(x)), briefly(verb(x[, names(table)])))
    expect_equal(sigma(fits[[1]]), sigma(fits[[2]]))
    expect_identical(nobs(fits[[1]]), sum(!is.na(x)))
    got <- predict(fits[[1]], cells, "prediction")
    expect_equal(got[1, ], predict(fits[[2]], cells[1, ], "prediction"))
    expect_equal(c(got$lwr[2:3], got$upr[2:3]), c(2020, 0, 2020, 0))
    checks <- lapply(fits, function(fit) briefly(qb_validate(fit, 2, ranks = 1:2)))
    expect_equal(checks[[1]]$scores, checks[[2]]$scores)
  }
  expect_identical(qb_impute(x)[1, "year"], 2020)
  expect_identical(qb_impute(quietly(qb_complete(x)))[1, "year"], 2020)
})

test_that("a cell of weight 0 has no say in which columns are constant", {
  x <- cbind(as.matrix(table), unmeasured = 0, year = c(0, rep(2020, 39)))
  weights <- 1 * (x != 0)
  weighted <- quietly(qb_complete(x, weights = weights))
  holed <- quietly(qb_complete(replace(x, weights == 0, NA)))
  cells <- data.frame(row = 1, col = c("m1", "unmeasured", "year"))
  got <- quietly(predict(weighted, cells, "credible"))
  expect_equal(got, quietly(predict(holed, cells, "credible")), tolerance = 1e-6)
  expect_equal(got$fit[3], 2020)
})

test_that("a few equal ratings are no constant column", {
  stars <- withr::with_seed(1, matrix(sample(5, 400, TRUE), 40))
  expect_null(constant_columns(cbind(stars, c(rep(5, 8), rep(NA, 32)))))
  expect_null(constant_columns(cbind(1 * (stars == 1), c(rep(0, 20), rep(NA, 20)))))
  expect_identical(constant_columns(cbind(stars, c(rep(5, 30), rep(NA, 10))))$places, 11L)
})

test_that("blank rows are not filled, clustered or counted", {
  x <- `rownames<-`(table[c(1:20, NA, 21:40, NA), ], NULL)
  for (name in setdiff(names(verbs), "matrix")) {
    got <- measured(briefly(verbs[[name]](x)))
    expect_equal(got[-c(21, 42), ], clean[[name]], label = name)
    expect_true(all(is.na(got[c(21, 42), ])), label = name)
  }
  expect_identical(clusters(x), append(c(clusters(table), NA), NA, 20))
  expect_identical(nobs(qb_imputer(x)), 40L)
  expect_identical(sum(summary(qb_imputer(x))$holes), 20L)
  expect_identical(sum(is.na(quietly(qb_impute(x, 2))[[2]])), 16L)
  named <- `rownames<-`(x, paste0("r", 1:42))
  for (records in list(named, cbind(id = 1:42, x), ts(x))) {
    expect_false(anyNA(quietly(qb_impute(records))))
  }
  expect_false(anyNA(quietly(qb_impute(qb_complete(cbind(named, kind = c("a", "b")))))))
})

test_that('the label "NA" is kept, and can be filled in', {
  x <- data.frame(size = rep(c(0, 5, 10), 20) + sin(1:60), region = c("NA", "EU", "AS"))
  expect_identical(qb_impute(x), x)
  expect_identical(qb_impute(within(x, region[4] <- "")), x)
  fit <- quietly(qb_complete(table, row_covariates = x[1:40, "region", drop = FALSE]))
  expect_identical(fit$data$axes[[1]]$coding$region$levels, c("NA", "EU", "AS"))
})

test_that("fits hold no column or row that they did not use", {
  x <- cbind(table, owner = "private")
  rows <- `rownames<-`(table, paste0("r", 1:40))
  facts <- data.frame(kind = c(rep(c("a", "b"), 20), "private"), row.names = paste0("r", 1:41))
  named <- `rownames<-`(x, paste0("private", 1:40))
  fits <- briefly(list(
    qb_nmf(x), qb_project(qb_nmf(table), x), qb_complete(rows, row_covariates = facts),
    qb_project(qb_complete(table), x),
    qb_mixture(named, control = once),
    (function(secret) qb_imputer(table))(x$owner), (function(secret) qb_complete(table))(x$owner)
  ))
  for (fit in fits) expect_false(holds(fit, "private"), label = class(fit)[1])
  filled <- qb_impute(fits[[4]], newdata = x)
  expect_identical(filled, cbind(qb_impute(fits[[4]]), owner = "private"))
  expect_error(qb_impute(fits[[4]], newdata = x[40:1, ]), "New rows")
  skip_if_not_installed("data.table")
  projected <- quietly(qb_project(qb_complete(table), data.table::as.data.table(x)))
  expect_identical(quietly(qb_impute(projected)), data.table::as.data.table(filled[1:8]))
})

test_that("a mixture of over 600 rows holds none of them, and keeps their moments", {
  x <- withr::with_seed(1, matrix(rnorm(1400), 700) + c(0, 8))
  fit <- qb_mixture(x, control = once)
  expect_gte(min(fit$state$counts), 3)
  expect_false(any(x %in% fit$state$means))
  expect_equal(with(fit$state, sum(scatters[1, ] + counts * means[1, ]^2)), sum(x[, 1]^2))
})

test_that("best guesses neither depend on R's generator nor advance it", {
  wide <- withr::with_seed(1, low_rank_data(30, 40, observed = 0.8)$y)
  for (x in list(table, wide)) {
    fills <- lapply(c("Mersenne-Twister", "L'Ecuyer-CMRG", "Wichmann-Hill"), function(kind) {
      withr::with_seed(1, .rng_kind = kind, .rng_normal_kind = "Inversion", {
        before <- .Random.seed
        filled <- qb_impute(x)
        expect_identical(.Random.seed, before)
        filled
      })
    })
    expect_identical(fills[2:3], fills[c(1, 1)])
  }
})

test_that("a cluster that holds a wild row can be plotted", {
  withr::local_pdf(NULL)
  for (seed in c(2, 5)) {
    withr::local_seed(seed)
    x <- replace(matrix(rnorm(60), 20), c(1, 21), c(1e12, 1e9))
    fit <- quietly(qb_mixture(x, clusters = 1))
    expect_no_error(plot(fit))
    expect_true(all(is.finite(separating_view(fit)$directions)))
  }
})
