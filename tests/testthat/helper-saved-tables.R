# One table, the ways in which people save it, and every verb that takes it.

sales_table <- function() {
  withr::local_seed(1)
  table <- expand.grid(
    shop = paste0("s", 1:8), region = c("EU", "AS", "AF"), season = c("dry", "wet"),
    stringsAsFactors = FALSE, KEEP.OUT.ATTRS = FALSE
  )
  size <- stats::rnorm(48)
  cbind(
    table, day = as.Date("2021-03-01") + sample(40, 48, TRUE),
    price = round(1200 + 300 * size, 1), share = round(40 + 9 * size + stats::rnorm(48), 1),
    sold = round(20 + 4 * size + stats::rnorm(48), 1)
  )
}

# Each has the `lines` of a file, and what a refusal must have `shown`.
saved_forms <- function(table) {
  form <- function(shown = NULL, column = NULL, values = NULL, rows = FALSE, end = NULL) {
    if (!is.null(column)) table[[column]] <- values
    lines <- utils::capture.output(utils::write.csv(table, row.names = rows))
    list(lines = c(lines, end), shown = shown)
  }
  price <- function(...) formatC(table$price, 1, format = "f", ...)
  list(
    plain = form(),
    row_names = form("\\bX\\b|V1|[.]{3}1", rows = TRUE),
    blank_rows = form("blank|missing at row 49", end = rep(",,,,,,", 3)),
    thousands = form("\"1,[0-9]{3}", "price", price(big.mark = ",")),
    continental = form("[0-9],[0-9]", "price", price(big.mark = ".", decimal.mark = ",")),
    currency = form("[$][0-9]", "price", paste0("$", table$price)),
    percent = form("[0-9]%", "share", paste0(table$share, "%")),
    decimal_commas = form("dec =", "share", chartr(".", ",", table$share)),
    gaps = form("n/a.*na.strings", "price", replace(table$price, 7, "n/a")),
    padded = form("spaces|\"[A-Z]{2} \"", "region", paste0(table$region, c("", " ", "", "", " "))),
    dates = form("/2021", "day", format(table$day, "%d/%m/%Y"))
  )
}

# Each gives numbers for the table's 48 records.
table_verbs <- function(table) {
  once <- qb_control(seed = 1, iterations = 40)
  numbers <- function(x) x[!names(x) %in% c("shop", "region", "season", "day")]
  undated <- function(x) x[names(x) != "day"]
  rows <- function(values) as.matrix(values)[1:48, ]
  holed <- function(x) replace(x, "sold", list(replace(x$sold, 3, NA)))
  wide <- qb_complete(numbers(table))
  parts <- qb_nmf(numbers(table), rank = 1)
  line <- qb_glm(sold ~ price + share + region + day, table)
  list(
    wide = function(x) rows(fitted(qb_complete(x))),
    long = function(x) fitted(qb_complete(price ~ shop + region, x)),
    tensor = function(x) fitted(qb_complete(share ~ shop + region + season, x, rank = 1)),
    covariates = function(x) fitted(qb_complete(numbers(table), row_covariates = x)),
    nmf = function(x) rows(fitted(qb_nmf(x, rank = 1))),
    project = function(x) rows(fitted(qb_project(wide, x))),
    project_nmf = function(x) rows(fitted(qb_project(parts, x))),
    impute = function(x) qb_impute(holed(undated(x)))$sold[1:48],
    impute_dated = function(x) qb_impute(holed(x))$sold[1:48],
    mixture = function(x) as.matrix(summary(qb_mixture(x, control = once))$clusters),
    glm = function(x) sort(coef(qb_glm(sold ~ ., undated(x)))),
    glm_dated = function(x) coef(qb_glm(sold ~ price + day, x)),
    predict = function(x) predict(line, x)[1:48],
    learn = function(x) coef(qb_learn(season ~ ., undated(x), control = once)),
    sparse = function(x) qb_inclusion(qb_sparse(sold ~ ., undated(x), control = once)),
    aggregate = function(x) {
      coef(qb_aggregate(numbers(x)[names(numbers(x)) != "sold"], x$sold))
    }
  )
}

# "clean", "named", or else what went wrong. A column of dates that stayed text may be named too.
# IDs that differ by spaces are different IDs, which a warning names.
saved_outcome <- function(verb, table, clean, form) {
  twins <- FALSE
  hear <- function(warning) twins <<- twins || grepl("spaces", conditionMessage(warning))
  got <- tryCatch(
    suppressWarnings(suppressMessages(withCallingHandlers(verb(table), qb_warning = hear))),
    error = identity
  )
  if (!inherits(got, "error")) {
    same <- isTRUE(all.equal(unname(c(got)), unname(c(clean))))
    return(if (same) "clean" else if (twins) "warned" else "another result")
  }
  causes <- c(form$shown, if (is_text(table$day)) "day.*2021")
  named <- any(vapply(causes, grepl, NA, conditionMessage(got)))
  if (inherits(got, "qb_error") && named) "named" else conditionMessage(got)
}
