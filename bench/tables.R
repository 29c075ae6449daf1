# Imputing real tables, beside missForest and mice. Give "errors", "hard", "speed" or "growth" to
# run one part.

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

if (wanted("errors")) {
  report("Errors, and seconds", lapply(names(tables), function(name) {
    errors <- sapply(1:3, function(seed) {
      case <- hidden_fifth(tables[[name]], seed)
      unlist(lapply(list(
        ours = qb_impute, forest = forest_fill, mean = plain_fill
      ), function(fill) {
        seconds <- system.time(filled <- silently(fill(case$table)))[["elapsed"]]
        c(fill_errors(filled, case), seconds = seconds)
      }))
    })
    c(list(data = name), as.list(rowMeans(errors)))
  }))
}

if (wanted("hard")) {
  report("RMSE in standard deviations", lapply(c("tissue_gene_expression", "brca"), function(name) {
    whole <- cached(paste0(name, "-x"), function() cran_data("dslabs", name)[[name]]$x)
    errors <- sapply(1:3, function(seed) {
      set.seed(seed)
      holed <- replace(whole, runif(length(whole)) < 0.2, NA)
      error <- function(filled) {
        sqrt(mean(scale(filled - whole, FALSE, apply(whole, 2, sd))[is.na(holed)]^2))
      }
      silently(c(table = error(qb_impute(holed)), completion = error(fitted(qb_complete(holed)))))
    })
    c(list(data = name), as.list(rowMeans(errors)))
  }))
}

# Columns that share five hidden causes, with a fifth of their cells hidden. The last are `factors`.
mixed_table <- function(rows, columns, factors = columns %/% 3, levels = 4) {
  set.seed(1)
  values <- matrix(rnorm(rows * 5), rows) %*% matrix(rnorm(5 * columns), 5) + rnorm(rows * columns)
  table <- as.data.frame(values)
  for (k in columns + 1 - seq_len(factors)) {
    table[[k]] <- factor(sample(levels)[ceiling(rank(table[[k]]) / rows * levels)])
  }
  replace(table, matrix(runif(rows * columns) < 0.2, rows), NA)
}

# mice makes its tables one after another, so it is timed on a few of them.
speed_row <- function(name, table, few = 2) {
  theirs <- function(method) function() mice::mice(table, few, method, printFlag = FALSE)
  ours <- race(function() qb_impute(table, 20), runs = 3)
  peers <- race(theirs("cart"), theirs(NULL), runs = 1) * 20 / few
  list(
    data = name, ours = ours, `mice, trees` = peers[1], `mice, default` = peers[2],
    `times faster` = peers[1] / ours, `than the default` = peers[2] / ours
  )
}

if (wanted("speed")) {
  report("Seconds for 20 tables", list(
    speed_row("300 x 8, numbers", mixed_table(300, 8, 0), 20),
    speed_row("penguins", hidden_fifth(tables$penguins, 1)$table, 20),
    speed_row("boston", hidden_fifth(tables$boston, 1)$table),
    speed_row("attrition", hidden_fifth(tables$attrition, 1)$table, 1),
    speed_row("10,000 x 30, numbers", mixed_table(1e4, 30, 0), 1)
  ))
}

if (wanted("growth")) {
  cases <- list(
    rows = list(mixed_table(2000, 10), mixed_table(20000, 10)),
    columns = list(mixed_table(2000, 10), mixed_table(2000, 100)),
    levels = list(mixed_table(2000, 10, levels = 5), mixed_table(2000, 10, levels = 50))
  )
  report("Ten times 2,000 rows, 10 columns or 5 levels", Map(function(name, pair) {
    seconds <- race(
      function() qb_impute(pair[[1]], 20), function() qb_impute(pair[[2]], 20),
      function() qb_impute(pair[[1]]), function() qb_impute(pair[[2]]),
      runs = 3
    )
    list(
      more = name, `20 tables` = seconds[2], ratio = seconds[2] / seconds[1],
      `best guess` = seconds[4], `its ratio` = seconds[4] / seconds[3]
    )
  }, names(cases), cases))
}
