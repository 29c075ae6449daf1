# marginaleffects 1.0.0 calls `%||%`, which base R has only from 4.4, so on an older R it fails for
# any model. It finds one on the search path.
local_marginaleffects <- function(frame = parent.frame()) {
  testthat::skip_if_not_installed("marginaleffects")
  operators <- list2env(list(`%||%` = `%||%`))
  withr::local_environment(operators, warn.conflicts = FALSE, .local_envir = frame)
}
