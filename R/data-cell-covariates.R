# Facts about each cell of a long table, such as a price. Cells have them as `covariates`, a list of
# standardised columns, and the data's `cell_design` makes those from new rows.

cell_design <- function(formula, table) {
  if (!inherits(formula, "formula") || length(formula) != 2 || "." %in% all.vars(formula)) {
    refuse_argument(formula, "covariates", "a formula that names columns, such as ~ price + offer")
  }
  formula <- detached_formula(formula, names(table), nrow(table))
  design <- list(terms = stats::terms(formula))
  frame <- covariate_frame(design, table)
  if (!is.null(attr(design$terms, "offset"))) abort("{.arg covariates} takes no {.fn offset}.")
  attr(design$terms, "predvars") <- attr(stats::terms(frame), "predvars")
  design$levels <- stats::.getXlevels(design$terms, frame)
  x <- covariate_matrix(design, table)
  spreads <- matrixStats::colSds(x, na.rm = TRUE)
  if (ncol(x) == 0 || ncol(x) > 100) abort("{.arg covariates} must give from 1 to 100 columns.")
  if (!isTRUE(all(spreads > 0))) {
    abort("The covariate {.field {colnames(x)[!spreads > 0 | is.na(spreads)][1]}} does not vary.")
  }
  c(design, list(centres = colMeans(x, na.rm = TRUE), scales = unname(spreads)))
}

covariate_frame <- function(design, table, arg = "data") {
  known <- ls(environment(design$terms), all.names = TRUE)
  check_columns(table, setdiff(all.vars(design$terms), c(known, "pi")), arg)
  used <- intersect(all.vars(design$terms), names(table))
  for (name in used) check_labels(table[[name]], name)
  as_input_error(stats::model.frame(
    design$terms, true_columns(table)[used], na.action = stats::na.pass, xlev = design$levels,
    drop.unused.levels = TRUE
  ))
}

covariate_matrix <- function(design, table, arg = "data") {
  frame <- covariate_frame(design, table, arg)
  labelled <- names(Filter(\(column) is.logical(column) || is_text(column), frame))
  contrasts <- lapply(stats::setNames(nm = labelled), function(name) "contr.treatment")
  x <- as_input_error(stats::model.matrix(design$terms, frame, if (length(labelled) > 0) contrasts))
  x <- x[, attr(x, "assign") > 0, drop = FALSE]
  for (name in colnames(x)) check_finite(x[, name], name)
  x
}

cell_covariates <- function(design, table, arg = "data") {
  x <- covariate_matrix(design, table, arg)
  lapply(seq_len(ncol(x)), function(j) unname(x[, j] - design$centres[j]) / design$scales[j])
}
