# Inference from random tables, beside mice with trees. Give "survey", "pooled", "normal", "energy"
# or "boys" to run one part.

source(file.path("bench", "tools.R"))

hide_fifth <- function(table) replace(table, matrix(runif(prod(dim(table))) < 0.2, nrow(table)), NA)

# By Rubin's rules, from a column of estimates and of variances for each table.
pooled <- function(estimates, variances) {
  count <- ncol(estimates)
  between <- if (count > 1) (1 + 1 / count) * apply(estimates, 1, var) else 0
  total <- rowMeans(variances) + between
  list(
    mean = rowMeans(estimates), se = sqrt(total),
    freedom = max(count - 1, 1) * (total / between)^2
  )
}

pooled_slopes <- function(tables, formula) {
  fits <- lapply(tables, function(table) coef(summary(lm(formula, table)))[-1, , drop = FALSE])
  part <- function(k) do.call(cbind, lapply(fits, function(fit) fit[, k]))
  pooled(part(1), part(2)^2)
}

# A linear model's last coefficient, and its sandwich variance.
last_coefficient <- function(formula, table) {
  x <- model.matrix(formula, table)
  weights <- solve(crossprod(x), t(x))[ncol(x), ]
  y <- as.double(eval(formula[[2]], table))
  c(sum(weights * y), sum((weights * lm.fit(x, y)$residuals)^2))
}

# Samples of 600 from a real table, whose `holed` columns lose more cells where `by` is high.
survey_row <- function(population, holed, by, estimands) {
  truth <- vapply(estimands, last_coefficient, c(0, 0), population)[1, ]
  covered <- each_seed(1:500, function() {
    table <- population[sample(nrow(population), 600, TRUE), ]
    chance <- plogis(-1 + scale(rank(table[[by]]))[, 1] / 2)
    for (column in holed) table[runif(600) < chance, column] <- NA
    fits <- sapply(qb_impute(table, 20), function(filled) {
      vapply(estimands, last_coefficient, c(0, 0), filled)
    }, simplify = "array")
    result <- pooled(fits[1, , ], fits[2, , ])
    abs(result$mean - truth) < qt(0.975, result$freedom) * result$se
  })
  data.frame(estimand = names(estimands), coverage = rowMeans(covered))
}

if (wanted("survey")) {
  people <- real_table("NHANES", "NHANESraw")
  columns <- c("Testosterone", "DaysMentHlthBad", "BMI", "Gender", "Age")
  report("95% coverage over 500 runs", list(
    survey_row(droplevels(na.omit(people[people$Age >= 20, columns])), 1:3, "Age", list(
      women = Testosterone ~ 0 + I(Gender == "female"), days = DaysMentHlthBad ~ 1,
      no_days = I(DaysMentHlthBad == 0) ~ 1, interaction = Testosterone ~ Age + Gender * BMI,
      curve = BMI ~ Age + I(Age^2)
    )),
    survey_row(
      real_table("AER", "NMES1988")[c("hospital", "visits", "chronic", "age", "gender")], 1:2,
      "chronic",
      list(stays = hospital ~ 1, any = I(hospital > 0) ~ 1, slope = visits ~ age + chronic)
    )
  ))
}

# A real table stands for the population.
resampled <- function(name, population, formula) {
  truth <- coef(lm(formula, population))[-1]
  runs <- each_seed(1:100, function() {
    whole <- population[sample(nrow(population), replace = TRUE), ]
    holed <- hide_fifth(whole)
    tables <- list(qb_impute(holed, 20), list(whole), list(qb_impute(holed)))
    slopes <- lapply(tables, pooled_slopes, formula)
    do.call(cbind, lapply(slopes, function(slope) cbind(slope$mean - truth, slope$se)))
  })
  bias <- function(k) max(abs(rowMeans(runs[, k, ])) / rowMeans(runs[, k + 1, ]))
  covers <- function(k) mean(abs(runs[, k, ]) < 2 * runs[, k + 1, ])
  list(
    data = name, `worst bias` = bias(1), coverage = covers(1), `no holes` = covers(3),
    `one table` = covers(5)
  )
}

if (wanted("pooled")) {
  boston <- real_table("mlbench", "BostonHousing")
  penguins <- na.omit(real_table("modeldata", "penguins"))
  report("Pooling 20 tables", list(
    resampled("boston", boston[c("medv", "rm", "lstat", "ptratio", "dis", "nox")], medv ~ .),
    resampled("penguins", penguins[c(1, 3:6)], bill_depth_mm ~ bill_length_mm + species),
    resampled("quakes", quakes, mag ~ depth + stations),
    resampled("iris", iris, Sepal.Length ~ Petal.Length + Species),
    resampled("birthwt", MASS::birthwt[c("bwt", "lwt", "age", "smoke", "ui")], bwt ~ .)
  ))
}

if (wanted("normal")) {
  runs <- each_seed(1:1000, function() {
    table <- data.frame(matrix(rnorm(900), 300) + rnorm(300))
    table$y <- rowSums(table) + rnorm(300)
    for (k in 2:4) table[runif(300) < plogis(table$X1 - 1.5), k] <- NA
    slopes <- pooled_slopes(qb_impute(table, 20), y ~ .)
    reach <- qt(0.975, pmin(slopes$freedom, 296)) * slopes$se
    c(abs(slopes$mean - 1) < reach, `half-width` = mean(reach))
  })
  report("Coverage of three slopes when holes depend on X1", list(as.list(rowMeans(runs))))
}

# Half the rows times the energy distance between two tables, in the first's standard units.
energy <- function(whole, filled) {
  own <- seq_len(nrow(whole))
  apart <- as.matrix(dist(scale(rbind(whole, filled), FALSE, sapply(whole, sd))))
  nrow(whole) * (mean(apart[own, -own]) - (mean(apart[own, own]) + mean(apart[-own, -own])) / 2)
}

if (wanted("energy")) {
  tables <- list(
    concrete = real_table("modeldata", "concrete"), quakes = quakes,
    boston = Filter(is.numeric, real_table("mlbench", "BostonHousing"))
  )
  report("Energy score of one table, 20 seeds", Map(function(name, whole) {
    scores <- each_seed(1:20, function() {
      holed <- hide_fifth(whole)
      trees <- mice::complete(mice::mice(holed, 1, "cart", printFlag = FALSE))
      c(ours = energy(whole, qb_impute(holed, 1)[[1]]), `mice, trees` = energy(whole, trees))
    })
    c(data = name, as.list(rowMeans(scores)))
  }, names(tables), tables))
}

if (wanted("boys")) {
  report("Boys below 8 who are drawn at stage 3 or more", lapply(1:5, function(seed) {
    set.seed(seed)
    warned <- FALSE
    tables <- withCallingHandlers(qb_impute(mice::boys, 20), warning = function(w) warned <<- TRUE)
    young <- do.call(rbind, tables)[mice::boys$age < 8 & is.na(mice::boys$gen), ]
    list(seed = seed, warned = warned, gen = mean(young$gen >= "G3"), phb = mean(young$phb >= "P3"))
  }))
}
