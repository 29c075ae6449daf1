# Reading an effect.

effect_table <- function(effects, level) {
  intervals <- draw_intervals(effects$draws, level)
  list2DF(list(
    term = effects$terms, estimate = effects$estimate, std.error = intervals$se,
    conf.low = unname(intervals$lwr), conf.high = unname(intervals$upr), cells = effects$cells
  ))
}

#' @rdname qb_effect
#' @export
coef.qb_effect <- function(object, ...) {
  check_no_dots(...)
  c(effect = check_fit(object)$effects$overall$estimate)
}

#' @rdname qb_effect
#' @export
vcov.qb_effect <- function(object, ...) {
  check_no_dots(...)
  matrix(
    stats::var(c(check_fit(object)$effects$overall$draws)), dimnames = list("effect", "effect")
  )
}

#' @rdname qb_effect
#' @export
confint.qb_effect <- function(object, parm = NULL, level = 0.95, ...) {
  check_no_dots(...)
  level <- check_probability(level, "level")
  intervals <- draw_intervals(check_fit(object)$effects$overall$draws, level)
  `rownames<-`(interval_matrix(intervals, level), "effect")
}

# nolint start: object_name_linter.
#' @rdname qb_effect
#' @exportS3Method generics::tidy qb_effect
tidy.qb_effect <- function(x, by = c("overall", "period", "since", "unit"), conf.level = 0.95,
                           ...) {
  dots <- list(...)
  do.call(check_tidy_dots, dots[names(dots) != "conf.int"])
  effect_table(
    check_fit(x)$effects[[check_choice(by, "by")]], check_probability(conf.level, "conf.level")
  )
}
# nolint end

effect_sentence <- function(table) {
  texts <- lapply(table[c("estimate", "conf.low", "conf.high")], number_text)
  do.call(sprintf, c("%s (95%% interval %s to %s)", unname(texts)))
}

effect_heading <- function(x) {
  paste0(
    "The average effect on ", x$counterfactual$data$response, ", over ",
    counted(cell_count(x$cells), "treated row"), " of ",
    counted(length(x$effects$unit$terms), "unit"),
    ", is ", effect_sentence(effect_table(x$effects$overall, 0.95)), "."
  )
}

#' @export
print.qb_effect <- function(x, ...) {
  say(
    "{effect_heading(check_fit(x))}",
    "See {.fn summary} for checks, and {.code ?qb_effect} for what is assumed."
  )
  invisible(x)
}

#' @rdname qb_effect
#' @export
summary.qb_effect <- function(object, ...) {
  check_no_dots(...)
  x <- check_fit(object)
  earlier <- time_placebo(x)
  structure(class = "summary.qb_effect", list(
    heading = effect_heading(x), effect = effect_table(x$effects$overall, 0.95),
    time_placebo = if (!is.null(earlier)) effect_table(earlier$overall, 0.95),
    unit_placebos = unit_placebos(x, 0.95), slopes = slope_table(x$counterfactual)
  ))
}

misses_zero <- function(table) table$conf.low > 0 | table$conf.high < 0

time_placebo_sentence <- function(placebo) {
  if (is.null(placebo)) {
    return("There are too few untreated periods for a placebo in time.")
  }
  paste0(
    "Just before the treatment, a placebo has an effect of ", effect_sentence(placebo), ".",
    if (misses_zero(placebo)) " That misses 0, so doubt the assumptions."
  )
}

unit_placebo_sentence <- function(units, effect) {
  if (is.null(units)) {
    return("There are too few untreated units for placebos among them.")
  }
  sprintf(
    "Of %d untreated units with a placebo, %d had an interval that misses 0, and %d %s.",
    nrow(units), sum(misses_zero(units)), sum(abs(units$estimate) >= abs(effect$estimate)),
    "an effect as large"
  )
}

#' @export
print.summary.qb_effect <- function(x, ...) {
  say(
    "{x$heading}", "{time_placebo_sentence(x$time_placebo)}",
    "{unit_placebo_sentence(x$unit_placebos, x$effect)}"
  )
  if (!is.null(x$slopes)) print(x$slopes, digits = 3)
  invisible(x)
}

#' @rdname qb_effect
#' @export
plot.qb_effect <- function(x, type = c("actual", "since"), ...) {
  x <- check_fit(x)
  invisible(if (check_choice(type, "type") == "actual") plot_actual(x, ...) else plot_since(x, ...))
}

# Each period's mean over the units that are ever treated. Their untreated rows are their own
# counterfactual, so the band opens with the first treatment.
plot_actual <- function(x, ...) {
  data <- x$counterfactual$data
  order <- data$axes[[2]]$order
  own <- cells_at(data, data$index[[1]] %in% x$cells$index[[1]])
  ticks <- c(x$cells$ticks[[1]], cell_ticks(data, own)[[1]])
  periods <- sort(unique(ticks))
  counts <- tabulate(match(ticks, periods))
  actual <- c(rowsum(c(x$cells$value, own$value), ticks)) / counts
  effects <- effect_table(x$effects$period, 0.95)
  places <- match(sort(unique(x$cells$ticks[[1]])), periods)
  less <- function(part) {
    actual - replace(0 * actual, places, effects[[part]] * effects$cells) / counts
  }
  table <- data.frame(
    time = shown_times(data, 2, order$origin + periods * order$step), actual,
    fit = less("estimate"), lwr = less("conf.high"), upr = less("conf.low")
  )
  limits <- range(table[-1])
  style <- list(
    xlab = data$columns[2], ylab = data$response, ylim = limits + c(0, 0.15) * diff(limits)
  )
  plot_band(table, style, ...)
  graphics::lines(table$time, actual, lwd = 1.5)
  graphics::abline(v = table$time[places[1]], lty = 3)
  graphics::legend(
    "top", c("Actual", "Without treatment, and 95% band"), col = c("black", accent), lwd = 1.5,
    bty = "n", horiz = TRUE, text.width = NA
  )
  stats::setNames(table, c("time", "actual", "counterfactual", "lwr", "upr"))
}

plot_since <- function(x, ...) {
  earlier <- time_placebo(x)$since
  table <- rbind(
    if (!is.null(earlier)) effect_table(earlier, 0.95), effect_table(x$effects$since, 0.95)
  )
  colours <- ifelse(table$term < 0, "grey50", accent)
  draw(graphics::plot, list(
    x = table$term, y = table$estimate, pch = 16, col = colours, ylab = "Effect, with 95% interval",
    ylim = range(0, table$conf.low, table$conf.high),
    xlab = "Periods since the treatment began (placebos in grey)"
  ), ...)
  graphics::segments(table$term, table$conf.low, y1 = table$conf.high, col = colours)
  graphics::abline(h = 0, v = -0.5, lty = c(1, 3), col = "grey70")
  table
}
