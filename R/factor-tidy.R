# A factor fit as tidy tables.

# nolint start: object_name_linter.
#' @rdname tidy.qb_parametric
#' @exportS3Method generics::tidy qb_lowrank
tidy.qb_lowrank <- function(x, factor = c("v", "u"), conf.int = FALSE, conf.level = 0.95, ...) {
  check_tidy_dots(...)
  x <- check_factored(x)
  if (check_flag(conf.int, "conf.int")) check_able(x, "read_parts", "intervals on its factors")
  if (length(x$data$axes) > 2) {
    modes <- names(x$data$axes)
    return(mode_table(x, if (missing(factor)) modes else check_choice(factor, "factor", modes)))
  }
  factor <- check_choice(factor, "factor")
  table <- if (conf.int) stats::confint(x, factor, conf.level) else factor_table(x, factor)
  names(table)[-(1:2)] <- c("estimate", if (conf.int) c("conf.low", "conf.high"))
  table
}

#' @rdname tidy.qb_parametric
#' @exportS3Method generics::augment
augment.qb_lowrank <- function(x, newdata = NULL, ..., data = NULL) {
  if (any(c("type", "at_least") %in% ...names())) {
    abort("{.fn augment} gives expected values. Use {.fn predict} for another {.arg type}.")
  }
  x <- check_factored(x)
  rows <- newdata %||% data
  table <- with_predictions(rows %||% observed_table(x$data), stats::predict(x, rows, ...))
  if (is.null(rows)) {
    table$.resid <- law_of(x)$target(table[[length(x$data$axes) + 1]]) - table$.fitted
    table$.weight <- robustness_weights(x)
  } else if (is.null(newdata) && x$data$source == "long") {
    cells <- response_cells(x$data$formula, data, x$data$columns, x$data$outcomes)
    table$.resid <- law_of(x)$target(cells$value) - table$.fitted
  }
  table
}
# nolint end

# The factors of some of a tensor's `modes`, in long form.
mode_table <- function(fit, modes) {
  do.call(rbind, lapply(modes, function(mode) {
    values <- fit$components$factors[[mode]]
    slices <- as.character(used_labels(fit$data$axes[[mode]]))
    data.frame(
      mode = rep(mode, length(values)), component = c(col(values)), slice = slices[row(values)],
      estimate = c(values)
    )
  }))
}

# The observed cells, under the IDs that they came with.
observed_table <- function(data) {
  cells <- observed_cells(data)
  columns <- c(unname(Map(axis_ids, data$axes, cells$index)), list(cells$value))
  stats::setNames(list2DF(columns), c(mode_names(data), data$response %||% "value"))
}
