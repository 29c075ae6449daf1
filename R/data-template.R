# What a fit keeps of a long table, so that qb_impute() can give it back: the columns that the
# formula names, and no more of the rows than the fit knows anyway.

# `known` marks the rows that were fitted, or that name a cell of the fit and have no value. The
# others are left blank. Only a plain column can be filled.
long_template <- function(table, formula, extras, known) {
  if (length(formula) == 2 || !is.name(formula[[2]])) {
    return(NULL)
  }
  used <- names(table) %in% c(all.vars(formula), unlist(lapply(extras, all.vars)))
  columns <- as.list(table)[used]
  if (!all(known)) columns <- lapply(columns, function(column) `is.na<-`(column, which(!known)))
  ids <- formula_columns(formula)
  columns[ids] <- lapply(columns[ids], without_unused_levels)
  kinds <- intersect(class(table), c("data.table", "tbl_df", "tbl", "data.frame"))
  template <- own_copy(`class<-`(list2DF(columns), kinds))
  `attr<-`(template, "blanked", if (!all(known)) sum(!known))
}

# The levels of a subset's factor still name the rows that were left out of it.
without_unused_levels <- function(ids) {
  if (is.factor(ids) && !all(tabulate(ids, nlevels(ids)) > 0)) ids[, drop = TRUE] else ids
}

# The table to fill, if the call gives none.
kept_table <- function(data) {
  blanked <- attr(data$template, "blanked")
  if (!is.null(blanked)) {
    warn(
      "The fit did not use or keep {blanked} row{?s} of its table, which come{?s/} back blank.",
      "To have every row and column, use {.code qb_impute(fit, newdata = data)}."
    )
  }
  `attr<-`(data$template, "blanked", NULL)
}
