# Gaps, forecasts and effects along an order. Give "gaps", "forecasts", "traffic", "panels",
# "staggered", "shuffled", "covariates" or "growth" to run one part.

source(file.path("bench", "tools.R"))
source(file.path("bench", "order-data.R"))

rmse <- function(errors) sqrt(mean(errors^2))

gap_row <- function(name, x, hidden) {
  cells <- which(hidden & !is.na(x), arr.ind = TRUE)
  fit_by <- function(...) silently(qb_complete(replace(x, hidden, NA), ...))
  seconds <- system.time(fit <- fit_by())[["elapsed"]]
  found <- silently(predict(fit, cells, "prediction", 0.9))
  list(
    data = name, RMSE = rmse(found$fit - x[cells]), coverage = coverage(found, x[cells]),
    rank = qb_rank(fit), seconds = seconds
  )
}

if (wanted("gaps")) {
  set.seed(1)
  at_random <- function(x, share) array(runif(length(x)) < share, dim(x))
  report("Gaps and forecasts", list(
    gap_row("volcano", volcano, at_random(volcano, 0.7)),
    gap_row("EuStockMarkets", EuStockMarkets, at_random(EuStockMarkets, 0.1)),
    gap_row("retail", retail(), row(retail()) > 108)
  ))
}

# The error, in mean steps of the series' past, and the coverage of 90% intervals.
forecast_scores <- function(series) {
  future <- c(series$xx)
  cells <- cbind(length(series$x) + seq_along(future), 1)
  peer <- forecast::forecast(forecast::ets(series$x), length(future), level = 90)
  found <- list(
    quasibayes = silently(predict(qb_complete(series$x), cells, "prediction", 0.9)),
    ets = list(fit = c(peer$mean), lwr = c(peer$lower), upr = c(peer$upper))
  )
  unlist(lapply(found, function(own) {
    error <- mean(abs(own$fit - future)) / mean(abs(diff(series$x)))
    c(error = error, covers = coverage(own, future))
  }))
}

if (wanted("forecasts")) {
  m3 <- cached("m3", function() lapply(cran_data("Mcomp", "M3")$M3, `[`, c("x", "xx", "period")))
  report("Every third series of the M3 competition", lapply(
    split(m3, vapply(m3, `[[`, "", "period")), function(group) {
      group <- group[seq(1, length(group), 3)]
      scores <- simplify2array(parallel::mclapply(group, forecast_scores, mc.cores = threads))
      c(list(period = group[[1]]$period, series = length(group)), rowMeans(scores))
    }
  ))
}

if (wanted("traffic")) {
  report("Traffic", Map(
    function(city, pattern, share) {
      gap_row(
        paste(city, pattern, share), traffic(city), traffic_mask(traffic(city), pattern, share)
      )
    },
    rep(c("Hangzhou", "Birmingham"), c(5, 2)),
    c("cells", "cells", "cells", "days", "blackouts", "cells", "days"),
    c(0.3, 0.7, 0.9, 0.3, 0.3, 0.4, 0.4)
  ))
}

# The error of the effect, and whether its 95% interval covers.
effect_error <- function(y, treated, effect = 0) {
  table <- data.frame(unit = rownames(y)[row(y)], year = as.double(colnames(y))[col(y)])
  fit <- qb_effect(y ~ unit + year, cbind(table, y = c(y + effect * treated)), c(treated))
  c(coef(fit) - effect, prod(confint(fit) - effect) < 0)
}

# Synthetic difference in differences (Arkhangelsky and others 2021), for one treated unit.
synthetic_did <- function(y, unit, before) {
  convex_weights <- function(x, target, ridge) {
    x <- scale(x, scale = FALSE)
    size <- mean(x^2)
    count <- ncol(x)
    gram <- crossprod(x) / size + diag(ridge / size + 1e-7, count)
    limits <- cbind(1, diag(count))
    quadprog::solve.QP(gram, crossprod(x, target) / size, limits, c(1, double(count)), 1)$solution
  }
  early <- seq_len(before)
  others <- y[-unit, ]
  ridge <- before * sqrt(ncol(y) - before) * var(c(diff(t(others[, early]))))
  gaps <- y[unit, ] - colSums(convex_weights(t(others[, early]), y[unit, early], ridge) * others)
  mean(gaps[-early]) - sum(
    convex_weights(others[, early], rowMeans(others[, -early]), 0) * gaps[early]
  )
}

if (wanted("panels")) {
  report("Placebos in one unit at a time", Map(function(name, panel) {
    y <- panel$y
    runs <- simplify2array(parallel::mclapply(mc.cores = threads, unique(
      round(seq(1, nrow(y), length.out = 50))
    ), function(unit) {
      treated <- row(y) == unit & col(y) > panel$before
      c(silently(effect_error(y, treated)), synthetic_did(y, unit, panel$before))
    }))
    list(
      data = name, RMSE = rmse(runs[1, ]), `synthetic DiD` = rmse(runs[3, ]),
      coverage = mean(runs[2, ])
    )
  }, names(panels()), panels()))
}

if (wanted("staggered")) {
  report("A third of the units, from random years", Map(function(name, panel) {
    y <- panel$y
    runs <- each_seed(1:50, function() {
      starts <- sample((panel$before - 5):(ncol(y) - 2), nrow(y), TRUE)
      starts[-sample(nrow(y), nrow(y) %/% 3)] <- Inf
      effect_error(y, col(y) > starts, sd(y) / 5)
    })
    list(data = name, RMSE = rmse(runs[1, ]), coverage = mean(runs[2, ]))
  }, names(panels()), panels()))
}

if (wanted("shuffled")) {
  matrices <- c(
    list(volcano = volcano, stocks = EuStockMarkets[1:300, ]), lapply(panels(), `[[`, "y")
  )
  report("Runs of 50 in which shuffled data are given an order", list(lapply(matrices, function(x) {
    sum(each_seed(1:50, function() {
      shuffled <- unname(x[sample(nrow(x)), sample(ncol(x))])
      !is.null(summary(qb_complete(replace(shuffled, runif(length(x)) < 0.2, NA)))$order)
    }))
  })))
}

if (wanted("covariates")) {
  cigar <- transform(
    real_table("plm", "Cigar"), sales = log(sales), price = log(price / cpi), state = factor(state)
  )
  covered <- each_seed(1:300, function() {
    # Beside its own, another state's prices have no effect.
    others <- c(matrix(cigar$price, 30)[, sample(46)])
    table <- transform(cigar, x = others, sales = sales + others / 2)
    prod(confint(qb_complete(sales ~ state + year, table, covariates = ~ x + price), "x") - 0.5) < 0
  })
  errors <- each_seed(1:10, function() {
    test <- runif(nrow(cigar)) < 0.2
    fits <- list(
      `with price` = qb_complete(sales ~ state + year, cigar[!test, ], covariates = ~price),
      without = qb_complete(sales ~ state + year, cigar[!test, ]),
      `lm()` = lm(sales ~ state + factor(year) + price, cigar[!test, ])
    )
    vapply(fits, function(fit) rmse(predict(fit, cigar[test, ]) - cigar$sales[test]), 0)
  })
  report(
    "Cigarettes", list(c(`a known slope's coverage` = mean(covered), as.list(rowMeans(errors))))
  )
}

if (wanted("growth")) {
  walks <- function(dates) {
    set.seed(1)
    steps <- outer(rnorm(dates), rnorm(20)) + rnorm(20 * dates)
    ts(replace(apply(steps, 2, cumsum), runif(20 * dates) < 0.1, NA))
  }
  runs <- lapply(list(walks(2000), walks(20000)), function(x) function() qb_complete(x))
  memory <- vapply(c(2000, 20000), function(dates) {
    callr::r(args = list(walks(dates)), function(x) {
      source(file.path("bench", "tools.R"))
      qb_complete(x[1:50, ], ordered = 1)
      added_memory(function() qb_complete(x))
    })
  }, 0)
  seconds <- race(runs[[1]], runs[[2]], runs = 1)
  wages <- panels()$wages$y
  small <- race(\() qb_complete(wages), \() qb_complete(wages, ordered = FALSE), runs = 11)
  report("20 series of 20,000 dates, over 2,000; and a panel of 50 x 40", list(list(
    seconds = seconds[2], ratio = seconds[2] / seconds[1], MB = memory[2],
    `its ratio` = memory[2] / memory[1], panel = small[1], `without an order` = small[2]
  )))
}
