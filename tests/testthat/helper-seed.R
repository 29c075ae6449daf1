# Every test starts from one seed, and so does the code between tests. No result can then depend on
# chance, on the order of the files, or on which tests were run before.

reset_seed <- function() set.seed(1, "Mersenne-Twister", "Inversion", "Rejection")

test_that <- function(desc, code) {
  reset_seed()
  on.exit(reset_seed())
  eval(as.call(list(quote(testthat::test_that), desc, substitute(code))), parent.frame())
}

reset_seed()
