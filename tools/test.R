# Installs the package and runs its tests. An argument keeps the test files that match it.

source(file.path("tools", "install.R"))
install_quasibayes(c("testthat", "bit64", "callr", "data.table", "tibble"))
source(file.path("tools", "run-tests.R"))
run_tests()
