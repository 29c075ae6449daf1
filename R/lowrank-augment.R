# A matrix fit's data with its predictions.

# nolint start: object_name_linter.
#' @rdname tidy.qb_parametric
#' @exportS3Method generics::augment
augment.qb_lowrank <- function(x, newdata = NULL, ..., data = NULL) {
  if (any(c("type", "at_least") %in% ...names())) {
    abort("{.fn augment} gives expected values. Use {.fn predict} for another {.arg type}.")
  }
  if (is.null(newdata) && !is.null(data)) {
    table <- augment.qb_lowrank(x, data, ...)
    if (x$data$source == "long") {
      cells <- response_cells(x$data$formula, data, x$data$columns, x$data$levels)
      table$.resid <- pmin(cells$value, if (inherits(x, "qb_clicks")) 1 else Inf) - table$.fitted
    }
    return(table)
  }
  table <- with_predictions(
    newdata %||% observed_table(check_lowrank(x)$data), stats::predict(x, newdata, ...)
  )
  if (is.null(newdata)) {
    table$.resid <- observed_values(x, list(value = table[[3]])) - table$.fitted
    table$.weight <- robustness_weights(x)
  }
  table
}
# nolint end

# The observed cells, under the IDs that they came with.
observed_table <- function(data) {
  cells <- observed_cells(data)
  ids <- Map(axis_ids, data$axes, cells[1:2])
  names <- c(data$columns %||% c("row", "column"), data$response %||% "value")
  stats::setNames(data.frame(ids[[1]], ids[[2]], cells$value), names)
}
