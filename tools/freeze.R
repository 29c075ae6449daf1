# Stores the installed package's seeded answers, which test-frozen.R then holds it to.

library(quasibayes)
for (helper in c("fixtures", "fixtures-families", "frozen")) {
  source(file.path("tests", "testthat", sprintf("helper-%s.R", helper)))
}
saveRDS(frozen_answers(), file.path("tests", "testthat", "fixtures", "frozen.rds"), compress = "xz")
