# What the tidy() and augment() methods share.

exponentiated <- function(tidy, exponentiate) {
  columns <- intersect(c("estimate", "conf.low", "conf.high"), names(tidy))
  if (check_flag(exponentiate, "exponentiate")) tidy[columns] <- exp(tidy[columns])
  tidy
}

# Callers pass tidy() many arguments that it may ignore, but these would change the numbers.
check_tidy_dots <- function(...) {
  dots <- list(...)
  for (arg in intersect(c("exponentiate", "conf.int"), names(dots))) {
    if (!isFALSE(dots[[arg]])) abort("{.fn tidy} does not take {.arg {arg}} for this kind of fit.")
  }
  if ("level" %in% names(dots)) abort("{.fn tidy} takes an interval's level as {.arg conf.level}.")
}

with_predictions <- function(table, predictions) {
  if (!is.data.frame(table)) table <- as.data.frame(table)
  if (!is.list(predictions)) predictions <- list(predictions)
  names <- c(".fitted", ".se.fit", ".lower", ".upper")
  for (k in seq_along(predictions)) table[[names[k]]] <- unname(predictions[[k]])
  table
}
