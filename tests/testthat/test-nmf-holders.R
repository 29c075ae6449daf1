words <- count_data(30, 25, level = 1)$y
dimnames(words) <- list(101:130, sprintf("w%02d", 1:25))
words <- words[rowSums(words) > 0, colSums(words) > 0]
plain <- fit_counts(words, rank = 2)

triplets <- function(x, ...) {
  at <- which(x > 0, arr.ind = TRUE)
  parts <- list(
    i = at[, 1], j = at[, 2], v = x[at], nrow = nrow(x), ncol = ncol(x), dimnames = dimnames(x)
  )
  structure(parts, class = c(..., "simple_triplet_matrix"))
}

test_that("the matrices of slam and tm give the fit of the plain one, whichever way they lie", {
  for (x in list(triplets(words), triplets(t(words), "TermDocumentMatrix"))) {
    expect_equal(qb_factors(fit_counts(x, rank = 2)), qb_factors(plain))
    expect_equal(fitted(qb_project(plain, x)), fitted(qb_project(plain, words)))
  }
  weighted <- structure(triplets(words), weighting = c("term frequency - inverse", "tf-idf"))
  expect_error(fit_counts(weighted), "tf-idf")
})

test_that("an experiment gives its counts, with its samples as rows", {
  skip_if_not_installed("SummarizedExperiment")
  experiment <- function(...) {
    getExportedValue("SummarizedExperiment", "SummarizedExperiment")(list(...))
  }
  x <- experiment(logcounts = log1p(t(words)), counts = t(words))
  expect_equal(qb_factors(fit_counts(x, rank = 2)), qb_factors(plain))
  expect_equal(fitted(quietly(qb_nmf(x, rank = 2))), fitted(qb_nmf(log1p(words), rank = 2)))
  expect_error(fit_counts(experiment(a = t(words), b = t(words))), "several assays")
})

test_that("a long table gives the same fit, and its IDs are matched by label", {
  long <- data.frame(doc = c(row(words)), word = colnames(words)[col(words)], n = c(words))
  long <- transform(long, doc = as.integer(rownames(words))[doc])[long$n > 0, ]
  fit <- quietly(qb_nmf(n ~ doc + word, long, family = "poisson", rank = 2))
  expect_equal(fitted(fit), fitted(plain))
  tokens <- long[rep(seq_len(nrow(long)), long$n), 1:2]
  expect_equal(fitted(fit_counts(~ doc + word, data = tokens, rank = 2)), fitted(plain))
  expect_equal(predict(fit, data.frame(word = "w03", doc = 102)), fitted(plain)["102", "w03"])
  new <- quietly(qb_project(fit, long[long$doc == 102, ]))
  expect_equal(qb_factors(new)$u, qb_factors(qb_project(plain, words["102", , drop = FALSE]))$u)
  expect_equal(qb_rank(quietly(update(fit, rank = 1))), 1)
  expect_error(qb_nmf(n ~ doc + word, rbind(long, long[1, ])), "1 repeated pair")
  expect_match(capture_messages(qb_nmf(n ~ doc + word, long)), "count as 0", all = FALSE)
})

test_that("other objects, matrices on their side and normalised counts get the way forward", {
  expect_error(qb_nmf(structure(list(), class = "Seurat")), "row for each sample")
  known <- qb_factors(plain)$v
  expect_error(fit_counts(t(words), known = known), "t\\(x\\)")
  expect_error(fit_counts(words, known = t(known)), "t\\(known\\)")
  types <- do.call(
    paste0,
    expand.grid(
      c("A", "C", "G", "T"), c("[C>A]", "[C>G]", "[C>T]", "[T>A]", "[T>C]", "[T>G]"),
      c("A", "C", "G", "T")
    )
  )
  expect_error(fit_counts(matrix(1:960, 96, dimnames = list(types, NULL))), "t\\(x\\)")
  expect_error(fit_counts(log1p(1e4 * proportions(words, 1))), "before a logarithm")
})

test_that("results name the known components", {
  fit <- fit_counts(words, known = cbind(filler = colSums(words)), rank = 2)
  names <- colnames(qb_factors(fit)$v)
  read <- qb_components(fit)
  for (table in list(read$features, read$rows, confint(fit), summary(fit)$components)) {
    expect_equal(levels(table$component), names)
  }
  expect_equal(as.character(read$rows$component), names[max.col(read$proportions)])
  expect_true(
    "v[w01,filler]" %in% posterior::variables(posterior::as_draws(fit, ndraws = 2, factors = TRUE))
  )
  local_null_device()
  expect_equal(
    unique(as.character(plot(fit, "components", components = "filler")$component)), "filler"
  )
})

test_that("labels do not all fall in a baseline, and plots say what they leave out", {
  kind <- rep(1:2, 30)
  v <- cbind(rep(1, 40), rep(1:0, 20), rep(0:1, 20))
  fit <- quietly(
    qb_nmf(tcrossprod(cbind(10, diag(2)[kind, ]), v) + rnorm(2400, sd = 0.05), rank = 2)
  )
  labels <- quietly(qb_components(fit))$rows$component
  expect_equal(abs(cor(labels, kind)), 1)
  local_null_device()
  expect_message(plot(fit_counts(words, rank = 7), "components"), "6 strongest of 7")
})

test_that("spectra are drawn along their wavelengths, and other columns as bars", {
  waves <- seq(400, 700, 5)
  v <- sapply(c(480, 600), dnorm, x = waves, sd = 30)
  y <- tcrossprod(matrix(rexp(100), 50), v) + rnorm(3050, sd = 1e-4)
  colnames(y) <- paste0("X", waves)
  fit <- qb_nmf(y)
  expect_equal(spectrum_positions(fit), waves)
  expect_null(spectrum_positions(qb_nmf(y[, sample(61)])))
  local_null_device()
  expect_equal(plot(fit, "components"), confint(fit))
})
