# Sparse models beside susieR, varbvs, glmnet and mgcv. Arguments pick among linear, large, curves,
# calibration and real.

source(file.path("bench", "tools.R"))
invisible(lapply(c("posterior", "glmnet"), loadNamespace))

# Each gives a function that predicts.
linear_methods <- list(
  quasibayes = function(x, y) predictor(qb_sparse(x, y)),
  susieR = function(x, y, effects = 10) predictor(susieR::susie(x, y, L = effects)),
  varbvs = function(x, y) predictor(varbvs::varbvs(x, NULL, y, verbose = FALSE)),
  cv.glmnet = function(x, y) predictor(glmnet::cv.glmnet(x, y), s = "lambda.min")
)

predictor <- function(fit, ...) {
  force(fit)
  function(x) drop(stats::predict(fit, x, ...))
}

timed <- function(fit, score) {
  seconds <- system.time(predict <- silently(fit()))[["elapsed"]]
  c(score = score(predict), seconds = seconds)
}

excess_risk <- function(d) function(predict) mean((predict(d$new_x) - d$truth)^2) / d$noise^2

linear_row <- function(correlation, signals) {
  methods <- linear_methods
  methods$susieR <- function(x, y) linear_methods$susieR(x, y, signals)
  runs <- sapply(1:10, simplify = "array", function(seed) {
    d <- sparse_design("linear", seed, 1000, correlation, signals)
    sapply(methods, function(method) timed(function() method(d$x, d$y), excess_risk(d)))
  })
  means <- rowMeans(runs, dims = 2)
  cells <- stats::setNames(sprintf("%.3f, %.2f s", means[1, ], means[2, ]), names(methods))
  c(list(correlation = correlation, signals = signals), cells)
}

if (wanted("linear")) {
  report("Excess risk over the noise's variance", Map(linear_row, c(0.5, 0.9, 0.5), c(10, 10, 40)))
}

if (wanted("large")) {
  set.seed(1)
  x <- chained_normals(2500, 50000, 0.5)
  mean <- drop(x[, sample(50000, 10)] %*% stats::rnorm(10))
  d <- list(new_x = x[-(1:2000), ], truth = mean[-(1:2000)], noise = stats::sd(mean) / 2)
  x <- x[1:2000, ]
  y <- stats::rnorm(2000, mean[1:2000], d$noise)
  report("2,000 x 50,000, which takes 800 MB", lapply(c("quasibayes", "susieR"), function(name) {
    fit <- function() linear_methods[[name]](x, y)
    megabytes <- added_memory(function() found <<- timed(fit, excess_risk(d)))
    c(list(method = name), found, added_mb = megabytes)
  }))
}

auc <- function(score, y) (mean(rank(score)[y == 1]) - (sum(y) + 1) / 2) / sum(y == 0)

told_gam <- function(d) {
  fit <- mgcv::gam(
    y ~ s(X1) + s(X2) + s(X3) + s(X4), data = data.frame(y = d$y, d$x[, 1:4]), method = "REML"
  )
  stats::predict(fit, data.frame(d$new_x[, 1:4]))
}

curve_row <- function(design, p, score, reference, ...) {
  runs <- sapply(1:10, function(seed) {
    d <- sparse_design(design, seed, p)
    found <- timed(\() predictor(qb_sparse(d$x, d$y, ...)), \(predict) score(predict(d$new_x), d))
    c(found, reference = score(reference(d), d))
  })
  c(list(design = design, p = p), rowMeans(runs), longest = max(runs["seconds", ]))
}

if (wanted("curves")) {
  truth <- function(d) d$truth
  ranked <- function(p) {
    curve_row("ranking", p, \(s, d) auc(s, d$new_y), truth, binomial("probit"), "additive")
  }
  report("The reference is mgcv told the variables, and otherwise the truth", list(
    curve_row("additive", 400, \(s, d) mean((s - d$truth)^2), told_gam, shape = "additive"),
    curve_row("index", 500, \(s, d) mean((s - d$new_y)^2), truth, shape = "index"),
    ranked(10), ranked(1000)
  ))
}

if (wanted("calibration")) {
  runs <- each_seed(1:6000, function() {
    x <- scale(chained_normals(40, 60, 0.6)) * sqrt(40 / 39)
    held <- 1:60 %in% sample(60, sample(0:20, 1, prob = 0.9^(0:20)))
    beta <- held * stats::rnorm(60, sd = sqrt(1 / stats::rgamma(1, 0.5, 1 / 8)))
    fit <- qb_sparse(x, drop(x %*% beta) + stats::rnorm(40), control = qb_control(threads = 1))
    cbind(qb_inclusion(fit), held)
  })
  all <- data.frame(said = c(runs[, 1, ]), true = c(runs[, 2, ]))
  tenths <- split(all, pmin(all$said, 0.99) %/% 0.1)
  report("Inclusion over data from the prior", lapply(tenths, function(tenth) {
    c(as.list(colMeans(tenth)), count = nrow(tenth))
  }))
}

# Held-out mean squared error over the response's variance, or log loss, in five folds.
real_row <- function(name, x, y, shape) {
  set.seed(1)
  fold <- sample(rep_len(1:5, nrow(x)))
  family <- if (is.logical(y)) "binomial" else "gaussian"
  loss <- function(guess, held) {
    if (is.logical(y)) -log(ifelse(y[held], guess, 1 - guess)) else (guess - y[held])^2 / var(y)
  }
  score <- function(fit, ...) {
    mean(unlist(lapply(1:5, function(k) {
      model <- silently(fit(x[fold != k, ], y[fold != k] + 0))
      loss(stats::predict(model, x[fold == k, ], type = "response", ...), fold == k)
    })))
  }
  list(
    data = name, size = paste(dim(x), collapse = " x "), shape = shape,
    quasibayes = score(function(x, y) qb_sparse(x, y, family, shape)),
    cv.glmnet = score(function(x, y) glmnet::cv.glmnet(x, y, family = family), s = "lambda.min")
  )
}

if (wanted("real")) {
  gasoline <- cran_data("pls", "gasoline")$gasoline
  tissues <- cran_data("dslabs", "tissue_gene_expression")$tissue_gene_expression
  sonar <- cran_data("mlbench", "Sonar")$Sonar
  boston <- as.matrix(MASS::Boston[-14])
  report("Real data", list(
    real_row("gasoline", unclass(gasoline$NIR), gasoline$octane, "linear"),
    real_row("one gene from 499", tissues$x[, -1], tissues$x[, 1], "linear"),
    real_row("sonar", as.matrix(sonar[1:60]), sonar$Class == "M", "linear"),
    real_row("sonar", as.matrix(sonar[1:60]), sonar$Class == "M", "additive"),
    real_row("boston", boston, MASS::Boston$medv, "additive"),
    real_row("boston", boston, MASS::Boston$medv, "index")
  ))
}
