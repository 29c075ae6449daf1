# Inference from imputed tables, and hard cases.

source(file.path("bench", "tools.R"))

hide_fifth <- function(table) replace(table, matrix(runif(prod(dim(table))) < 0.2, nrow(table)), NA)

# By Rubin's rules: the slopes, their standard errors, and their degrees of freedom.
pooled_slopes <- function(formula, tables) {
  fits <- lapply(tables, function(table) coef(summary(lm(formula, table)))[-1, , drop = FALSE])
  part <- function(k) do.call(cbind, lapply(fits, function(fit) fit[, k]))
  between <- if (length(fits) > 1) (1 + 1 / length(fits)) * apply(part(1), 1, var) else 0
  total <- rowMeans(part(2)^2) + between
  cbind(rowMeans(part(1)), sqrt(total), max(length(fits) - 1, 1) * (total / between)^2)
}

# A real table stands for the population.
resampled <- function(name, population, formula) {
  truth <- coef(lm(formula, population))[-1]
  runs <- each_seed(1:100, function() {
    whole <- population[sample(nrow(population), replace = TRUE), ]
    holed <- hide_fifth(whole)
    tables <- list(qb_impute(holed, 20), list(whole), list(qb_impute(holed)))
    slopes <- lapply(tables, pooled_slopes, formula = formula)
    do.call(cbind, lapply(slopes, function(s) cbind(s[, 1] - truth, s[, 2])))
  })
  bias <- function(k) max(abs(rowMeans(runs[, k, ])) / rowMeans(runs[, k + 1, ]))
  covers <- function(k) mean(abs(runs[, k, ]) < 2 * runs[, k + 1, ])
  list(
    data = name, `worst bias` = bias(1), coverage = covers(1), `no holes` = covers(3),
    `one table` = covers(5)
  )
}
boston <- real_table("mlbench", "BostonHousing")
penguins <- na.omit(real_table("modeldata", "penguins"))
report("Pooling 20 tables", list(
  resampled("boston", boston[c("medv", "rm", "lstat", "ptratio", "dis", "nox")], medv ~ .),
  resampled("penguins", penguins[c(1, 3:6)], bill_depth_mm ~ bill_length_mm + species),
  resampled("quakes", quakes, mag ~ depth + stations),
  resampled("iris", iris, Sepal.Length ~ Petal.Length + Species),
  resampled("birthwt", MASS::birthwt[c("bwt", "lwt", "age", "smoke", "ui")], bwt ~ .)
))

covered <- each_seed(1:1000, function() {
  table <- data.frame(matrix(rnorm(900), 300) + rnorm(300))
  table$y <- rowSums(table) + rnorm(300)
  for (k in 2:4) table[runif(300) < plogis(table$X1 - 1.5), k] <- NA
  slopes <- pooled_slopes(y ~ ., qb_impute(table, 20))
  abs(slopes[, 1] - 1) < qt(0.975, pmin(slopes[, 3], 296)) * slopes[, 2]
})
report("Coverage when holes depend on X1", list(as.list(rowMeans(covered))))

outside <- function(table) {
  fills <- c(list(qb_impute(table)), silently(qb_impute(table, 20)))
  numeric <- names(Filter(is.numeric, table))
  sum(sapply(fills, function(filled) {
    sapply(numeric, function(name) {
      ends <- range(table[[name]], na.rm = TRUE)
      sum(filled[[name]] < ends[1] | filled[[name]] > ends[2])
    })
  }))
}
report("Values outside their column's range", list(list(
  boys = outside(mice::boys), airquality = outside(airquality)
)))

ratios <- each_seed(1:20, function() {
  whole <- transform(data.frame(a = rnorm(300)), b = 3 * a + rnorm(300, sd = 0.3))
  holes <- 1:60
  pair <- within(whole, b[holes] <- NA)
  error <- function(filled) sqrt(mean((filled - whole$b[holes])^2))
  holed <- hide_fifth(boston)
  typo <- holed
  typo$rm[which(!is.na(typo$rm))[1]] <- 6575
  rm_error <- function(table) sqrt(mean((qb_impute(table)$rm - boston$rm)[is.na(holed$rm)]^2))
  c(
    `collinear, over a regression` = error(qb_impute(pair)$b[holes]) /
      error(predict(lm(b ~ a, pair), pair[holes, ])),
    `with a typo, over without` = rm_error(typo) / rm_error(holed)
  )
})
report("Ratios of errors", list(as.list(rowMeans(ratios))))

report("RMSE in standard deviations", lapply(c("tissue_gene_expression", "brca"), function(name) {
  whole <- as.data.frame(cached(paste0(name, "-x"), function() cran_data("dslabs", name)[[name]]$x))
  errors <- sapply(1:3, function(seed) {
    set.seed(seed)
    holed <- hide_fifth(whole)
    error <- function(filled) {
      sqrt(mean(scale(filled - whole, FALSE, sapply(whole, sd))[is.na(holed)]^2))
    }
    silently(c(table = error(qb_impute(holed)), completion = error(qb_impute(qb_complete(holed)))))
  })
  c(list(data = name), as.list(rowMeans(errors)))
}))
