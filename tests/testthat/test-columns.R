test_that("formatted numbers and dates are an error that shows one, as text or as a factor", {
  misread <- list(
    c("950.2", "1,374.7"), c("950", "1,374"), c("950", "1.374,7"), c("3", "4,5"), c("7", "1 374"),
    c("7", "1'374.50"), c("7", "12,34,567"), c("7", "$12"), c("7", "-$1,200.50"), c("7", "68%"),
    c("7", "12,50 \u20ac"), c("7", "\u00a312"), c("7", "(12)"), c("7", "\u221212"),
    c("0.7", "<0.5"), c("2", "<0.5"), c("1", "2", "n/a"), c("1.5", "#DIV/0!"), c(20:60, "refused"),
    "2020-01-31", "31/01/2020", "1/31/20", "31.01.2020", "31-Jan-20", "January 31, 2020",
    "2020-01-31 12:30:00", "2020-01-31T12:30:00Z"
  )
  for (entries in misread) {
    shown <- paste("row", length(entries), "holds", cli::format_inline("{.val {tail(entries, 1)}}"))
    for (as_read in c(identity, factor)) {
      expect_error(check_labels(as_read(rep(entries, 3)), "a"), shown, fixed = TRUE)
    }
    expect_identical(text_kind(I(entries)), "labels")
  }
  expect_identical(text_kind(paste(50:90, "kg")), "misread numbers")
  expect_identical(text_kind(factor(rep(as.character(1:30 / 2), 9))), "misread numbers")
  expect_identical(text_kind(c(1:9000, "n/a", 9001:20000)), "misread numbers")
})

test_that("true labels stay labels", {
  labels <- list(
    c("02134", "10001", "n/a"), as.character(75001:75020), c("SW1A 1AA", "EC1A 1BB"),
    paste(1011:1040, c("AB", "CD")), c("1", "1a", "2", "2b"), c("<18", "18-24", "25-34", "65+"),
    c("<5", "5-10", ">10"), c("<=50K", ">50K"), c("0%", "1-50%", "51-99%", "100%"),
    c("0", "1", "2", ">2"), c(1:22, "X", "Y"), c("NA", "EU"), c("2018-19", "2019-20"),
    c("10 mg", "20 mg"), c("1.2.3", "1.10.0"), month.abb, paste0(1:30, "A"), c("1E2", "1F2")
  )
  made <- list(
    factor(c(0.5, 1, 2, 10)), factor(rep(1:30 / 2, 9)), cut(1:9 / 2, 3), interaction(1:20, 1:2),
    ordered(c("10%", "20%")), attenu$station
  )
  for (column in c(labels, lapply(labels, factor), made)) {
    expect_identical(text_kind(rep(column, 3)), "labels", label = toString(head(column)))
  }
  expect_silent(check_labels(factor("2020-01-31"), "factor(day)"))
})

test_that('"NA" is a label, except among numbers', {
  expect_identical(text_entries(c("NA", " EU", "", NA)), c("NA", "EU", NA, NA))
  expect_identical(text_entries(c("NA", "1", "2")), c(NA, "1", "2"))
  expect_identical(as_numbers(c("NA", " 1.5", ""), "a"), c(NA, 1.5, NA))
  expect_identical(is_hole(factor(c("NA", "EU", " ", NA))), c(FALSE, FALSE, TRUE, TRUE))
})

test_that("a blank row has no value and no name", {
  table <- data.frame(a = c(1, NA, NA, NA), b = c("x", " ", "NA", NA))
  blank <- c(FALSE, TRUE, FALSE, TRUE)
  expect_identical(is_blank_row(table), blank)
  expect_identical(is_blank_row(cbind(X = 1:4, table)), blank)
  expect_identical(is_blank_row(table[c(2, 1, NA), ]), c(TRUE, FALSE, TRUE))
  expect_false(any(is_blank_row(cbind(id = 1:4, table))))
  expect_false(any(is_blank_row(`rownames<-`(table, letters[1:4]))))
  expect_identical(is_blank_row(cbind(c(1, NA), NA)), c(FALSE, TRUE))
  expect_false(any(is_blank_row(ts(cbind(c(1, NA), NA)))))
})

test_that("IDs are found, and measurements are not taken for them", {
  withr::local_seed(1)
  found <- function(...) id_columns(data.frame(..., value = rnorm(30), check.names = FALSE))[1]
  ids <- list(
    id = sample(1e4, 30), patientID = 30:1, user_id = rep(1:10, 3), X = sort(sample(99, 30)),
    ...1 = 1:30, V1 = 1:30, `Unnamed: 0` = 0:29, Subject = sample(30), judge = 1001:1030
  )
  others <- list(
    income = sample(1e4, 30), year = 1991:2020, Jahr = 1991:2020, age = 20:49, x = 1:30,
    paid = 30:1, has_id = rep(0:1, 15), id = I(1:30), id = rnorm(30), score = 0:29,
    NO = sample(1e3, 30)
  )
  for (k in seq_along(ids)) expect_true(do.call(found, ids[k]), label = names(ids)[k])
  for (k in seq_along(others)) expect_false(do.call(found, others[k]), label = names(others)[k])
  tables <- list(women, longley, mtcars, as.data.frame(matrix(1:90, 30)), cbind(IA = 9:1, ID = 9:1))
  for (table in tables) expect_false(any(id_columns(table)))
})

test_that("IDs, empty columns and misread text are told apart", {
  table <- data.frame(
    id = 1:5, size = 5:1 / 2, flag = TRUE, day = Sys.Date(), town = "Bern", none = "", cost = "$1",
    when = "2020-01-31", items = I(as.list(1:5))
  )
  expect_identical(names(table)[id_columns(table)], "id")
  expect_named(Filter(is_empty_column, table), "none")
  expect_identical(
    vapply(table[c("town", "cost", "when")], text_kind, "", USE.NAMES = FALSE),
    c("labels", "misread numbers", "misread dates")
  )
})
