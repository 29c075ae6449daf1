library(testthat)
library(quasibayes)

test_check("quasibayes", filter = Sys.getenv("QUASIBAYES_TEST_FILTER", "."))
