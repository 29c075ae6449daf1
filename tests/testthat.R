library(testthat)
library(quasibayes)

test_check("quasibayes")
