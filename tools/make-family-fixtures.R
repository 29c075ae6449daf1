# Saves a fit and a stopped checkpoint of each family, of clicks and of a table, under the version
# of the installed package. Run it once for each release: Rscript tools/make-family-fixtures.R

library(quasibayes)
for (helper in c("cluster", "fixtures", "fixtures-families")) {
  source(file.path("tests", "testthat", sprintf("helper-%s.R", helper)))
}
name <- sprintf("families-%s.rds", utils::packageVersion("quasibayes"))
path <- file.path("tests", "testthat", "fixtures", name)
if (file.exists(path)) stop(path, " exists, and a released fixture must never change.")

cases <- expand.grid(
  name = names(family_fixtures), method = c("vb", "gibbs"), stringsAsFactors = FALSE
)
cases <- cases[cases$method == "vb" | !cases$name %in% c("clicks", "weighted", "units"), ]
runs <- Map(function(name, method) {
  fit <- family_fixture(name, method)
  run <- function(path) family_fixture(name, method, checkpoint = path, checkpoint_seconds = 0)
  list(
    name = name, method = method, fit = fit, answers = family_answers(fit), sweeps = 4,
    bytes = stopped_bytes(run, 4)
  )
}, cases$name, cases$method, USE.NAMES = FALSE)

fits <- suppressMessages(list(
  qb_imputer(fixture_table()), qb_glm(mpg ~ wt, mtcars, "student"),
  qb_glm(carb ~ wt, mtcars, "negative_binomial"), qb_glm(ordered(gear) ~ wt, mtcars, "ordinal"),
  qb_glm(mpg ~ wt, mtcars, Gamma("log"))
))
saveRDS(
  list(runs = runs, fits = fits, answers = lapply(fits, family_answers)), path, compress = "xz"
)
