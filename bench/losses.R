# A search for losses: each verb's default call on real data, beside the simplest baselines.
# docs/losses.md has the method. Arguments pick jobs, such as `series glm`.

source(file.path("bench", "tools.R"))
source(file.path("bench", "losses-data.R"))
options(quasibayes.threads = 1)

level <- 0.9
worst_ratio <- 1.05
least_coverage <- 0.8

# What one split gives: each held-out value's `loss`, the same for each of the `baselines`, and
# whether its interval `covered` it. The mean loss is raised to `power` before it is compared.
scored <- function(loss, baselines, covered = NA, power = 1) {
  list(
    totals = c(sum(loss), vapply(baselines, sum, 0)), count = length(loss), covered = covered,
    power = power
  )
}

# For root mean squared errors, in the given `unit`. `guess` may have an interval.
squared <- function(truth, guess, baselines, unit = 1) {
  loss <- function(values) ((values - truth) / unit)^2
  if (!is.list(guess)) guess <- list(fit = guess, lwr = NA, upr = NA)
  scored(loss(guess$fit), lapply(baselines, loss), guess$lwr <= truth & truth <= guess$upr, 1 / 2)
}

mistakes <- function(truth, guess, baselines) {
  loss <- function(labels) as.character(labels) != as.character(truth)
  scored(loss(guess), lapply(baselines, loss))
}

predicted <- function(fit, newdata, ...) {
  stats::predict(fit, newdata, interval = "prediction", level = level, ...)
}

a_fifth <- function(places) places[sample.int(length(places), ceiling(length(places) / 5))]

commonest <- function(x) names(which.max(table(x)))

# Cells ---------------------------------------------------------------------------------------

# An effect for each ID, by backfitting: added up, or for counts multiplied. A new ID has none.
main_effects <- function(train, test, multiply = FALSE) {
  join <- if (multiply) `*` else `+`
  fitted <- rep(mean(train$y), nrow(train))
  guess <- rep(mean(train$y), nrow(test))
  for (id in rep(names(train)[-1], 30)) {
    means <- function(values) tapply(values, as.character(train[[id]]), mean)
    step <- if (multiply) means(train$y) / means(fitted) else means(train$y - fitted)
    step_at <- function(rows) {
      steps <- c(step)[as.character(rows[[id]])]
      replace(steps, is.na(steps), as.double(multiply))
    }
    fitted <- join(fitted, step_at(train))
    guess <- join(guess, step_at(test))
  }
  unname(guess)
}

cell_baselines <- function(train, test, multiply = FALSE) {
  last <- c(1, ncol(train))
  list(
    "column means" = main_effects(train[last], test[last]),
    "main effects" = main_effects(train, test, multiply)
  )
}

matrix_trial <- function(x, fit, unit = rep(1, ncol(x)), multiply = FALSE) {
  held <- a_fifth(which(!is.na(x)))
  cells <- data.frame(y = c(x), row = c(row(x)), column = c(col(x)))
  guess <- predicted(fit(replace(x, held, NA)), arrayInd(held, dim(x)))
  baselines <- cell_baselines(stats::na.omit(cells[-held, ]), cells[held, ], multiply)
  squared(x[held], guess, baselines, unit[cells$column[held]])
}

spreads <- function(x) apply(x, 2, stats::sd, na.rm = TRUE)

by_ids <- function(x) stats::reformulate(names(x)[-1], "y")

long_trial <- function(x, family = "gaussian") {
  held <- a_fifth(seq_len(nrow(x)))
  fit <- qb_complete(by_ids(x), x[-held, ], family = family)
  baselines <- cell_baselines(x[-held, ], x[held, ], family != "gaussian")
  squared(x$y[held], predicted(fit, x[held, ]), baselines)
}

nmf_trial <- function(x, family = "gaussian") {
  matrix_trial(x, function(x) qb_nmf(x, family = family), multiply = family != "gaussian")
}

# Series --------------------------------------------------------------------------------------

series_trial <- function(x, hidden, methods) {
  known <- replace(x, hidden, NA)
  joined <- function(method) {
    apply(known, 2, function(y) stats::approx(y, xout = seq_along(y), method = method, rule = 2)$y)
  }
  guess <- predicted(qb_complete(stats::ts(known)), which(hidden, arr.ind = TRUE))
  baselines <- lapply(methods, function(method) joined(method)[hidden])
  squared(x[hidden], guess, baselines, spreads(diff(x))[col(x)[hidden]])
}

# A fifth of each series is hidden, in runs of three.
gaps_trial <- function(x) {
  run <- (row(x) - 1) %/% 3 + nrow(x) * col(x)
  hidden <- array(run %in% a_fifth(unique(c(run))), dim(x))
  series_trial(x, hidden, c("last value" = "constant", "straight line" = "linear"))
}

# Six steps ahead, from a time in the second half.
forecast_trial <- function(x) {
  origin <- sample(seq(nrow(x) %/% 2, nrow(x) - 6), 1)
  x <- x[seq_len(origin + 6), , drop = FALSE]
  series_trial(x, row(x) > origin, c("last value" = "constant"))
}

# The weights are learnt up to a time in the second half, and kept for the next 24 steps.
aggregate_trial <- function(x, season) {
  lags <- stats::embed(x[, 1], season + 2)
  forecasts <- cbind(
    last = lags[, 2], season = lags[, season + 1], level = rowMeans(lags[, 1 + seq_len(season)]),
    drift = lags[, season + 1] + lags[, 2] - lags[, season + 2]
  )
  past <- seq_len(sample(seq(nrow(lags) %/% 2, nrow(lags) - 24), 1))
  ahead <- length(past) + 1:24
  fit <- qb_aggregate(forecasts[past, ], lags[past, 1], series = TRUE)
  baselines <- list("plain mean" = rowMeans(forecasts[ahead, ]))
  squared(lags[ahead, 1], stats::predict(fit, forecasts[ahead, ]), baselines)
}

# A fifth of the units get a placebo from a period in the second half. Each one's effect is 0.
effect_trial <- function(x) {
  period <- as.integer(factor(x[[3]]))
  late <- period >= sample(seq(max(period) %/% 2 + 2, max(period)), 1)
  placebo <- late & x[[2]] %in% a_fifth(unique(x[[2]]))
  effects <- generics::tidy(qb_effect(by_ids(x), x, placebo), by = "unit", conf.level = level)
  gaps <- x$y[placebo] - main_effects(x[!placebo, ], x[placebo, ])
  differences <- tapply(gaps, as.character(x[[2]][placebo]), mean)
  guess <- list(fit = effects$estimate, lwr = effects$conf.low, upr = effects$conf.high)
  squared(0, guess, list("difference in differences" = differences))
}

# Tables --------------------------------------------------------------------------------------

# Hides a fifth of each column, but no whole row: a blank row is no record, and is never filled.
# `read(table, columns)` gives the hidden values of those columns.
with_holes <- function(x) {
  held <- lapply(x, function(column) a_fifth(which(!is.na(column))))
  blank <- which(rowSums(!is.na(list2DF(Map(replace, x, held, NA)))) == 0)
  held <- lapply(held, setdiff, blank)
  list(
    table = list2DF(Map(replace, x, held, NA)),
    read = function(table, columns, as = as.double) {
      unlist(Map(function(column, at) as(column[at]), table[columns], held[columns]), FALSE, FALSE)
    }
  )
}

each_column <- function(table, summary) lapply(table, function(x) rep(summary(x), length(x)))

numbers_scored <- function(x, holes, guess) {
  numeric <- names(Filter(is.numeric, x))
  by_column <- function(table, summary) {
    holes$read(each_column(table[numeric], function(x) summary(x, na.rm = TRUE)), numeric)
  }
  baselines <- list("column means" = by_column(holes$table, mean))
  squared(holes$read(x, numeric), guess, baselines, by_column(x, stats::sd))
}

guesses_trial <- function(x) {
  holes <- with_holes(x)
  filled <- qb_impute(holes$table)
  labels <- function(table) holes$read(table, names(Filter(is.factor, x)), as.character)
  guess <- holes$read(filled, names(Filter(is.numeric, x)))
  parts <- list(numbers = numbers_scored(x, holes, guess))
  if (length(labels(x)) == 0) return(parts)
  baselines <- list("commonest label" = labels(each_column(holes$table, commonest)))
  c(parts, list(labels = mistakes(labels(x), labels(filled), baselines)))
}

# The range of 19 draws is a 90% interval.
draws_trial <- function(x) {
  holes <- with_holes(x)
  draws <- sapply(qb_impute(holes$table, times = 19), holes$read, names(Filter(is.numeric, x)))
  guess <- list(fit = rowMeans(draws), lwr = apply(draws, 1, min), upr = apply(draws, 1, max))
  numbers_scored(x, holes, guess)
}

# One click is hidden for each user who has several, and sought in a list of three.
recommend_trial <- function(x) {
  x <- data.frame(user = as.character(x$user), item = as.character(x$item))[sample(nrow(x)), ]
  held <- !duplicated(x$user) & duplicated(x$user, fromLast = TRUE)
  train <- x[!held, ]
  test <- x[held, ]
  lists <- qb_recommend(qb_complete(~ user + item, train), test$user, n = 3)
  popular <- names(sort(-table(train$item)))
  in_popular <- function(item, seen) item %in% utils::head(setdiff(popular, seen), 3)
  seen <- split(train$item, train$user)[test$user]
  baselines <- list(popularity = mapply(in_popular, test$item, seen))
  scored(paste(test$user, test$item) %in% paste(lists$user, lists$item), baselines, power = -1)
}

# Rows ----------------------------------------------------------------------------------------

row_split <- function(x) {
  held <- a_fifth(seq_len(nrow(x)))
  list(train = x[-held, ], test = x[held, ], held = held)
}

# Two classes become 0 and 1, and ordered levels their numbers.
as_number <- function(y) if (is.factor(y)) as.integer(y) - (nlevels(y) == 2) else y

# The design is made from all rows, so that a rare level cannot stop the baseline.
regression_baselines <- function(x, held, family) {
  family <- switch(family,
    binomial = stats::binomial(), poisson = , negative_binomial = stats::poisson(),
    Gamma = stats::Gamma("log"), stats::gaussian()
  )
  design <- stats::model.matrix(y ~ ., x)
  y <- as_number(x$y)[-held]
  slopes <- stats::glm.fit(design[-held, ], y, family = family)$coefficients
  predictor <- drop(design[held, ] %*% replace(slopes, is.na(slopes), 0))
  list(mean = rep(mean(y), length(held)), "glm()" = family$linkinv(predictor))
}

regression_trial <- function(x, verb, family = "gaussian") {
  x$y <- as_number(x$y)
  rows <- row_split(x)
  fit <- verb(y ~ ., rows$train, family = if (family == "Gamma") stats::Gamma("log") else family)
  guess <- if (family == "binomial") {
    stats::predict(fit, rows$test, type = "response")
  } else {
    predicted(fit, rows$test, type = "response")
  }
  squared(rows$test$y, guess, regression_baselines(x, rows$held, family))
}

learn_trial <- function(x) {
  rows <- row_split(x)
  guess <- stats::predict(qb_learn(y ~ ., rows$train), rows$test, type = "class")
  chances <- regression_baselines(x, rows$held, "binomial")
  classes <- lapply(chances, function(chance) levels(x$y)[1 + (chance > 0.5)])
  mistakes(rows$test$y, guess, stats::setNames(classes, c("commonest class", "glm()")))
}

# The loss is of pairs of held-out rows: together in the clusters and apart in the labels, or the
# reverse. k-means is told the number of labels, and gets standardised columns.
mixture_trial <- function(x) {
  rows <- row_split(x)
  guess <- stats::predict(qb_mixture(rows$train[-1]), rows$test[-1])
  points <- scale(x[-1])
  centres <- stats::kmeans(points[-rows$held, ], length(unique(x$y)), 50, nstart = 10)$centers
  nearest <- apply(points[rows$held, , drop = FALSE], 1, function(point) {
    which.min(colSums((t(centres) - point)^2))
  })
  together <- function(labels) outer(labels, labels, `==`)
  wrong_pairs <- function(labels) rowMeans(together(labels) != together(rows$test$y))
  scored(wrong_pairs(guess), list("k-means" = wrong_pairs(nearest)))
}

# The search ----------------------------------------------------------------------------------

# `splits` has the usual number and the most. Slow jobs have fewer.
job <- function(cases, trial, splits = c(12, 60)) {
  list(cases = loss_cases[[cases]], trial = trial, splits = splits)
}

jobs <- list(
  matrices = job("matrices", function(x) matrix_trial(x, qb_complete, spreads(x))),
  long = job("long", long_trial),
  counts = job("counts", function(x) long_trial(x, "poisson")),
  gaps = job("series", gaps_trial), forecasts = job("series", forecast_trial),
  guesses = job("tables", guesses_trial, c(8, 30)), draws = job("tables", draws_trial, c(8, 30)),
  nmf = job("nmf", nmf_trial), recommend = job("recommend", recommend_trial),
  glm = job("glm", function(x, ...) regression_trial(x, qb_glm, ...)),
  sparse = job("sparse", function(x, ...) regression_trial(x, qb_sparse, ...), c(4, 60)),
  learn = job("learn", learn_trial, c(12, 100)), mixture = job("mixture", mixture_trial, c(6, 20)),
  aggregate = job("aggregate", aggregate_trial), effect = job("effect", effect_trial, c(8, 40))
)

# Each part of a job has a list of splits. They go on past the usual number, or 1,000 held-out
# values, for as long as chance could decide whether a part is a loss.
splits_of <- function(job, case) {
  set.seed(1)
  x <- case$read()
  parts <- list()
  for (seed in seq_len(job$splits[2])) {
    set.seed(seed + 1)
    split <- silently(do.call(job$trial, c(list(x), case$given)))
    if (!is.null(split$totals)) split <- list(all = split)
    for (name in names(split)) parts[[name]] <- c(parts[[name]], split[name])
    is_enough <- seed >= job$splits[1] || seed >= 3 && seed * split[[1]]$count >= 1000
    if (is_enough && !any(vapply(parts, is_close_call, NA))) break
  }
  parts
}

is_close_call <- function(splits) {
  result <- compared(splits)
  shares <- vapply(splits, function(split) mean(split$covered), 0)
  gaps <- c(result$ratio - worst_ratio, result$coverage - least_coverage)
  errors <- c(result$se, stats::sd(shares) / sqrt(length(shares)))
  any(abs(gaps) < stats::qt(0.975, length(splits) - 1) * errors, na.rm = TRUE)
}

# The default's error over that of the best baseline, with a jackknife's standard error.
compared <- function(splits) {
  totals <- sapply(splits, `[[`, "totals")
  power <- splits[[1]]$power
  best <- 1 + which.min(rowSums(totals)[-1]^power)
  ratio <- function(kept) (sum(totals[1, kept]) / sum(totals[best, kept]))^power
  left_out <- vapply(-seq_along(splits), ratio, 0)
  data.frame(
    baseline = rownames(totals)[best], ratio = ratio(TRUE),
    se = stats::sd(left_out) * (length(splits) - 1) / sqrt(length(splits)),
    coverage = mean(unlist(lapply(splits, `[[`, "covered"))), error = ""
  )
}

case_results <- function(case, name) {
  label <- function(part) toString(c(case$source, case$given$family, setdiff(part, "all")))
  started <- proc.time()[["elapsed"]]
  results <- tryCatch({
    parts <- splits_of(jobs[[name]], case)
    data.frame(data = vapply(names(parts), label, ""), do.call(rbind, lapply(parts, compared)))
  }, error = function(error) {
    text <- gsub("\\s+", " ", conditionMessage(error))
    data.frame(data = label("all"), baseline = "", ratio = NA, se = NA, coverage = NA, error = text)
  })
  seconds <- (proc.time()[["elapsed"]] - started) / nrow(results)
  data.frame(job = name, source = case$source, results, seconds = seconds)
}

# A ratio that is NA, as from a cell left unfilled, is a loss too.
is_loss <- function(results) {
  is.na(results$ratio) | results$ratio > worst_ratio | (results$coverage < least_coverage) %in% TRUE
}

job_summary <- function(results) {
  covered <- stats::na.omit(results$coverage)
  list(
    job = results$job[1], comparisons = nrow(results), losses = sum(is_loss(results)),
    "median ratio" = round(stats::median(results$ratio, na.rm = TRUE), 2),
    "worst ratio" = round(max(results$ratio, na.rm = TRUE), 2),
    "least coverage" = if (length(covered) > 0) round(min(covered), 2) else NA,
    seconds = round(sum(results$seconds))
  )
}

search_for_losses <- function(names) {
  by_job <- lapply(names, function(name) {
    do.call(rbind, lapply(jobs[[name]]$cases, case_results, name))
  })
  results <- do.call(rbind, by_job)
  shown <- results[c("job", "data", "baseline", "ratio", "se", "coverage", "error")]
  shown[c("ratio", "se", "coverage")] <- round(shown[c("ratio", "se", "coverage")], 3)
  report("Every comparison", list(shown[names(shown) != "error"]))
  sets <- length(unique(results$source))
  report(paste("By job, on", sets, "data sets"), lapply(by_job, job_summary))
  if (any(is_loss(results))) report("Losses", list(shown[is_loss(results), ]))
}

if (sys.nframe() == 0) search_for_losses(Filter(wanted, names(jobs)))
