# What an imputer says of itself.

#' @rdname qb_imputer
#' @export
summary.qb_imputer <- function(object, ...) {
  check_no_dots(...)
  columns <- check_fit(object)$columns
  table <- as.data.frame(object$table)[record_rows(object$table), , drop = FALSE]
  units <- vapply(columns, function(column) column$scale %||% 1, 0)
  series <- object$series$fills
  for (part in c("model", "baseline")) {
    object$errors[[part]][series] <- c(object$series$errors[[part]][series], double())
  }
  if (length(series) > 0) {
    is_series <- seq_along(columns) %in% series
    object$weights <- cbind(object$weights * !is_series, series = is_series)
  }
  data.frame(
    column = unlist(pluck(columns, "name")),
    type = vapply(columns, column_type, ""),
    holes = vapply(columns, function(column) sum(is.na(column_values(table[[column$place]]))), 0L),
    error = units * object$errors$model, baseline = units * object$errors$baseline, object$weights,
    row.names = NULL
  )
}

column_type <- function(column) {
  if (!is.null(column$labels)) "labels" else if (is.null(column$knee)) "numbers" else "log scale"
}

#' @export
print.qb_imputer <- function(x, ...) {
  report <- summary(x)
  say(
    "An imputer for {counted(x$nobs, 'row')}, with {counted(sum(report$holes), 'hole')}.",
    paste(
      "Each column's error on held-out cells, that of its mean or commonest label,",
      "and its weight on each model:"
    )
  )
  print(utils::head(report, 20), digits = 3, row.names = FALSE)
  if (nrow(report) > 20) say("... and {nrow(report) - 20} more in {.fn summary}.")
  if (length(x$groups) > 0) {
    say("Its rows are grouped by {listed(unlist(pluck(x$groups, 'name')))}.")
  }
  if (nrow(x$outliers) > 0) say("It ignores {nrow(x$outliers)} outlier{?s}, listed in $outliers.")
  invisible(x)
}

#' @rdname qb_imputer
#' @export
plot.qb_imputer <- function(x, type = c("error", "values"), ..., columns = NULL) {
  report <- summary(x)
  unknown <- setdiff(columns, report$column)
  if (length(unknown) > 0) abort("The imputer fills no column {.field {unknown[1]}}.")
  type <- check_choice(type, "type")
  most <- if (type == "error") 30 else min(6, max(1, sum(report$holes > 0)))
  shown <- match(columns, report$column)
  if (is.null(columns)) shown <- utils::head(order(-report$holes), most)
  drawn <- if (type == "error") plot_errors(report[shown, ], ...) else plot_fillings(x, shown, ...)
  invisible(drawn)
}

plot_errors <- function(report, ...) {
  ratios <- rev(report$error / report$baseline)
  names <- rev(cli::ansi_strtrim(report$column, 26))
  local_margin(2, max(graphics::strwidth(names, "inches")) + 0.4)
  ratios[!is.finite(ratios)] <- NA
  draw(graphics::barplot, list(
    height = ratios, names.arg = names, horiz = TRUE, las = 1, col = pale_accent, border = NA,
    xlim = range(0, 1.05, ratios, na.rm = TRUE), main = "Held-out error",
    xlab = "Against the mean or the commonest label"
  ), ...)
  graphics::abline(v = 1, lty = 2)
  report
}

# The shares of each column's observed and imputed values, by label or in bins.
plot_fillings <- function(imputer, shown, ...) {
  table <- as.data.frame(imputer$table)
  rows <- record_rows(imputer$table)
  codes <- table_codes(table, imputer$columns)[rows, , drop = FALSE]
  groups <- group_codes(table, imputer$groups)[rows, , drop = FALSE]
  filled <- replace(codes, is.na(codes), guessed_fillings(imputer, codes, groups, rows))
  local_panels(length(shown))
  shares <- lapply(shown, function(k) {
    column <- imputer$columns[[k]]
    source <- factor(is.na(codes[, k]), c(FALSE, TRUE), c("Observed", "Imputed"))
    # An outlier is coded as a hole, but stays in the table.
    source[is.na(codes[, k]) & !is.na(described_values(table[[column$place]], column)[rows])] <- NA
    counts <- unclass(table(source, value_bins(decoded(filled[, k], column), column), dnn = NULL))
    shares <- counts / pmax(rowSums(counts), 1)
    draw(graphics::barplot, list(
      height = shares, beside = TRUE, col = c("grey70", accent), border = NA, main = column$name,
      ylab = "Share", ylim = c(0, 1.35 * max(shares)), legend.text = k == shown[1],
      args.legend = list(x = "top", bty = "n", border = NA, horiz = TRUE)
    ), ...)
    shares
  })
  stats::setNames(shares, unlist(pluck(imputer$columns[shown], "name")))
}

# A bin is named by its lower end.
value_bins <- function(values, column) {
  if (!is.null(column$labels)) {
    return(factor(values, column$labels))
  }
  ends <- pretty(values, 8)
  ends <- ends[ends <= max(values)]
  names <- format(dressed_as(ends, column$measure), trim = TRUE)
  factor(findInterval(values, ends), seq_along(ends), make.unique(names))
}
