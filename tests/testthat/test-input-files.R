# Tables saved as people save them, then read well or badly. Each use must give the result of the
# clean table, or name the cause.

withr::with_seed(1, {
  users <- c("Jos\u00e9", "Zo\u00eb", "Ann Lee", paste0("u", 1:9))
  ratings <- expand.grid(user = users, item = paste0("f", 1:6), stringsAsFactors = FALSE)[-(5:9), ]
  ratings$rating <- round(rnorm(nrow(ratings), 3), 1)
  people <- data.frame(user = users, age = round(runif(12, 20, 60), 1), sex = c("m", "f"))
  wide <- as.data.frame(matrix(round(rexp(60) + 1, 2), 20, dimnames = list(NULL, c("a", "b", "y"))))
  cases <- cbind(wide, town = c("Z\u00fcrich", "Bern"), class = c("s\u00ed", "no", "no", "s\u00ed"))
})

table_lines <- function(table, sep = ",", dec = ".") {
  fields <- lapply(table, function(x) if (is.numeric(x)) chartr(".", dec, x) else x)
  c(paste(names(table), collapse = sep), do.call(paste, c(unname(fields), sep = sep)))
}

read_back <- function(lines, reader = read.csv, ..., saved_as = "UTF-8") {
  path <- withr::local_tempfile()
  writeBin(iconv(paste0(lines, "\r\n", collapse = ""), "UTF-8", saved_as, toRaw = TRUE)[[1]], path)
  reader(path, ...)
}

commas <- function(table) strrep(",", ncol(table) - 1)

with_gap <- function(table) {
  table[2, Position(is.numeric, table)] <- "n/a"
  table
}

completion <- quietly(complete_long(ratings))
regression <- quietly(qb_glm(y ~ a + b + town, cases))
known <- function(predictions) predictions[!is.na(predictions)]
use <- function(table, result) list(table = table, result = result)
uses <- list(
  long = use(ratings, function(x) predict(complete_long(x), ratings)),
  new_cells = use(ratings, function(x) known(predict(completion, x))),
  by_id = use(people, function(x) predict(complete_long(ratings, row_covariates = x), ratings)),
  by_place = use(cases[c("a", "town")], function(x) fitted(qb_complete(wide, row_covariates = x))),
  wide = use(wide, function(x) fitted(qb_complete(x))),
  nmf = use(wide, function(x) fitted(qb_nmf(x, rank = 1))),
  glm = use(cases, function(x) coef(qb_glm(y ~ a + b + town, x))),
  dot = use(cases, function(x) coef(qb_glm(y ~ ., x))),
  learn = use(cases, function(x) coef(qb_learn(class ~ a + town, x, control = sweeps(20)))),
  new_rows = use(cases, function(x) known(predict(regression, x)))
)

# The result, or NULL after an error, and all that the package said.
attempt <- function(code) {
  said <- character()
  hear <- function(condition) {
    said <<- c(said, conditionMessage(condition))
    tryInvokeRestart(if (inherits(condition, "warning")) "muffleWarning" else "muffleMessage")
  }
  result <- tryCatch(
    withCallingHandlers(code, qb_note = hear, qb_warning = hear, qb_error = hear),
    qb_error = function(error) NULL
  )
  list(result = unname(c(result)), said = paste(said, collapse = "\n"))
}

clean <- lapply(uses, function(use) unname(c(briefly(use$result(use$table)))))

# `causes` has a pattern for each use that cannot give the clean result.
expect_clean_or_told <- function(save_and_read, causes = list(), only = names(uses)) {
  testthat::skip_if_not(l10n_info()[["UTF-8"]])
  for (name in only) {
    got <- attempt(uses[[name]]$result(save_and_read(uses[[name]]$table)))
    if (is.null(causes[[name]])) {
      expect_equal(got$result, clean[[name]], label = name)
    } else {
      expect_match(got$said, causes[[name]], label = name)
    }
  }
}

told <- function(cause, names = base::names(uses)) sapply(names, function(name) list(cause))

test_that("files that are read rightly give the clean result", {
  expect_clean_or_told(function(x) read_back(table_lines(x)))
  expect_clean_or_told(function(x) read_back(table_lines(x, ";", ","), read.csv2))
  expect_clean_or_told(function(x) read_back(c("Survey", "", table_lines(x)), skip = 2))
  expect_clean_or_told(function(x) read_back(table_lines(x, " , "), strip.white = TRUE))
  expect_clean_or_told(function(x) read_back(table_lines(cbind(n = rownames(x), x)), row.names = 1))
})

test_that("accents match in any declared encoding, and after a byte-order mark", {
  latin <- function(x, ...) read_back(table_lines(x), ..., saved_as = "latin1")
  expect_clean_or_told(function(x) latin(x, encoding = "latin1"))
  expect_clean_or_told(function(x) latin(x, fileEncoding = "latin1"))
  labelled <- setdiff(names(uses), c("by_place", "wide", "nmf"))
  expect_clean_or_told(latin, told("fileEncoding", labelled))
  expect_clean_or_told(function(x) {
    lines <- table_lines(x)
    read_back(c(paste0("\ufeff", lines[1]), lines[-1]))
  })
})

test_that("the wrong separator is named", {
  expect_clean_or_told(function(x) read_back(table_lines(x, ";")), told("sep ="))
  expect_clean_or_told(function(x) read_back(table_lines(x), read.csv2), told("sep ="))
  # read.csv() splits these lines at the decimal comma, and takes the first part for a row name.
  split <- read_back(table_lines(data.frame(a = 1:9, b = 1:9 + 0.5), ";", ","))
  expect_match(attempt(qb_nmf(split))$said, "sep =")
})

test_that("the wrong decimal mark is named", {
  numeric <- setdiff(names(uses), "new_cells")
  expect_clean_or_told(
    function(x) read_back(table_lines(x, ";", ","), sep = ";"), told("dec =", numeric)
  )
  expect_clean_or_told(
    function(x) read_back(table_lines(x, ";"), read.csv2),
    told("dec =", setdiff(numeric, c("long", "new_rows")))
  )
})

test_that("a title row is named", {
  expect_clean_or_told(
    function(x) read_back(c(paste0("Survey", commas(x)), table_lines(x))), told("title rows")
  )
})

test_that("blank rows are dropped or named", {
  expect_clean_or_told(
    function(x) read_back(c(append(table_lines(x), commas(x), 4), "", commas(x))),
    told("2 blank rows", c("wide", "nmf"))
  )
})

test_that("separators at the ends of lines are harmless or named", {
  expect_clean_or_told(
    function(x) read_back(paste0(table_lines(x), ",")),
    told("ends of lines", c("wide", "nmf"))
  )
  # With none after the header, read.csv() moves every column one place to the left.
  shifted <- function(x) read_back(paste0(table_lines(x), rep(c("", ","), c(1, nrow(x)))))
  expect_clean_or_told(shifted, told("ends of lines"), only = "by_id")
  expect_match(attempt(qb_complete(shifted(wide[!duplicated(wide$a), ])))$said, "ends of lines")
})

test_that("stray spaces are harmless or named", {
  expect_clean_or_told(
    function(x) read_back(table_lines(x, " , ")),
    told("surrounding spaces", c("long", "new_cells", "by_id"))
  )
})

test_that("a gap written as n/a is named, however few the numbers", {
  expect_clean_or_told(
    function(x) read_back(table_lines(with_gap(x))),
    told('"n/a".*na.strings', setdiff(names(uses), "new_cells"))
  )
  stars <- read_back(table_lines(with_gap(data.frame(stars = 1:5, y = wide$y))))
  expect_match(attempt(qb_glm(y ~ stars, stars))$said, '"n/a".*na.strings')
})

test_that("a column of IDs or row numbers is ignored or named", {
  numbered <- function(x) read_back(capture.output(write.csv(`rownames<-`(x, NULL))))
  expect_clean_or_told(numbered)
  with_ids <- function(x) read_back(table_lines(cbind(ID = seq_len(nrow(x))^2, x)))
  expect_clean_or_told(with_ids)
  expect_false(grepl("an ID", attempt(qb_glm(y ~ . - X, numbered(cases)))$said))
})

test_that("classes with accents are learnt and aggregated as they were read", {
  skip_if_not(l10n_info()[["UTF-8"]])
  read <- read_back(table_lines(cases))
  expect_identical(predict(qb_aggregate(read["class"], read$class, "zero_one")), read$class)
})
