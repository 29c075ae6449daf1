# Imputing real tables, beside missForest and mice.

source(file.path("bench", "tools.R"))

tables <- list(
  penguins = real_table("modeldata", "penguins"), boston = real_table("mlbench", "BostonHousing"),
  attrition = real_table("modeldata", "attrition"), credit = real_table("modeldata", "credit_data"),
  concrete = real_table("modeldata", "concrete"), cars93 = MASS::Cars93[-c(1, 2, 27)]
)

# Up to 600 complete rows, with a fifth of their cells hidden.
hidden_fifth <- function(table, seed) {
  table <- stats::na.omit(table)
  set.seed(0)
  truth <- droplevels(table[sort(sample(nrow(table), min(600, nrow(table)))), ])
  set.seed(seed)
  holes <- matrix(runif(nrow(truth) * ncol(truth)) < 0.2, nrow(truth))
  list(truth = truth, holes = holes, table = replace(truth, holes, NA))
}

# Means over the columns: of the RMSE in standard deviations, and of the share of wrong labels.
fill_errors <- function(filled, case) {
  errors <- vapply(seq_along(filled), function(k) {
    truth <- case$truth[[k]]
    hole <- case$holes[, k]
    if (is.factor(truth)) {
      return(mean(as.character(filled[[k]][hole]) != truth[hole]))
    }
    sqrt(mean((filled[[k]] - truth)[hole]^2)) / sd(truth)
  }, 0)
  labels <- vapply(case$truth, is.factor, NA)
  c(numbers = mean(errors[!labels]), labels = mean(errors[labels]))
}

plain_fill <- function(table) {
  lapply(table, function(x) {
    replace(x, is.na(x), if (is.factor(x)) names(which.max(table(x))) else mean(x, na.rm = TRUE))
  })
}

forest_fill <- function(table) missForest::missForest(table)$ximp
mice_tables <- function(table) mice::complete(mice::mice(table, 20, printFlag = FALSE), "all")

report("Errors", lapply(names(tables), function(name) {
  errors <- sapply(1:3, function(seed) {
    case <- hidden_fifth(tables[[name]], seed)
    fills <- list(ours = qb_impute, forest = forest_fill, mean = plain_fill)
    unlist(lapply(fills, function(fill) fill_errors(silently(fill(case$table)), case)))
  })
  c(list(data = name), as.list(rowMeans(errors)))
}))

# 20 numbers and 10 factors of four levels, which share five hidden causes.
mixed_table <- function(rows) {
  set.seed(1)
  values <- matrix(rnorm(rows * 5), rows) %*% matrix(rnorm(150), 5) + rnorm(rows * 30)
  table <- as.data.frame(replace(values, runif(rows * 30) < 0.2, NA))
  table[21:30] <- lapply(table[21:30], cut, c(-Inf, -1.5, 0, 1.5, Inf))
  table
}

speed_row <- function(name, table, runs) {
  ours <- race(function() qb_impute(table), function() qb_impute(table, 20))
  theirs <- race(function() forest_fill(table), function() mice_tables(table), runs = runs)
  list(
    data = name, ours = ours[1], missForest = theirs[1], `ours, 20 tables` = ours[2],
    mice = theirs[2]
  )
}
report("Seconds", lapply(names(tables)[1:3], function(name) {
  speed_row(name, hidden_fifth(tables[[name]], 1)$table, 1)
}))

if ("large" %in% commandArgs(TRUE)) {
  report("Seconds", list(speed_row("10,000 x 30", mixed_table(1e4), 1)))
}
report("Seconds as the rows grow", lapply(c(1e4, 1e5, 1e6), function(rows) {
  table <- mixed_table(rows)
  list(rows = rows, seconds = race(function() qb_impute(table), runs = 1))
}))
