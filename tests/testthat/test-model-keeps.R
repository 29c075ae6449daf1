has_bytes <- function(fit, text) length(grepRaw(text, serialize(fit, NULL), fixed = TRUE)) > 0

# The script is parsed with its source, as an interactive session does.
fit_from_script <- function(call) {
  script <- c("function() {", "
    # A COMMENT about the password
    password <- 'PASSWORD'
    terms <- 'SHADOWED'
    options <- list(sd = 3, token = 'TOKEN')
    table <- data.frame(
      patient = paste('PATIENT', 1:32), mpg = mtcars$mpg, wt = mtcars$wt, wage = 1:32,
      row.names = paste('ROW', 1:32)
    )
    power <- function(x, k) if (k == 0) 1 else x * power(x, k - 1)
    density <- function(y, mean) dnorm(y, mean, options$sd, log = TRUE)
    by_name <- function(p, d) {
      terms <- density(d$mpg, p[1] + p[2] * power(d$wt, 1))
      terms
    }
    by_place <- function(p, d) density(d[[2]], p[1] + p[2] * d[, 3])
    enclosed <- function(p) density(table$mpg, p[1] + p[2] * table$wt)
    computed <- function(p) -sum((p - nchar(get(paste0('pass', 'word'))))^2)
    control <- qb_control(seed = 1, progress = FALSE)
  ", call, "}")
  eval(parse(text = script, keep.source = TRUE), asNamespace("quasibayes"))()
}

test_that("a fit holds nothing that its functions do not use, and works in a new process", {
  fits <- lapply(c("by_name, data = table", "by_place, data = table", "enclosed"), function(given) {
    fit_from_script(paste0("qb_model(", given, ", start = c(0, 0), control = control)"))
  })
  secrets <- c("COMMENT", "PASSWORD", "SHADOWED", "TOKEN", "PATIENT", "patient", "wage", "ROW ")
  for (fit in fits) {
    expect_close(unname(coef(fit)), unname(coef(lm(mpg ~ wt, mtcars))), 1e-3)
    for (text in secrets) expect_false(has_bytes(fit, text), label = text)
  }
  skip_if_not_installed("callr")
  bounds <- function(fits) vapply(fits, function(fit) quasibayes::qb_evidence(fit)$log_evidence, 0)
  expect_equal(callr::r(bounds, list(fits)), bounds(fits))
  expect_equal(bounds(fits), rep(bounds(fits)[1], 3))
})

test_that("a fit keeps its variables by value", {
  centre <- 5
  fit <- qb_model(function(x) -(x - centre)^2, start = 0, control = seeded_control())
  centre <- 50
  expect_identical(summary(fit)$pareto_k, -Inf)
})

test_that("a variable that cannot be kept is refused before the fit", {
  expect_error(
    fit_from_script("qb_model(computed, start = 0)"), "does not name", class = "qb_error"
  )
})
