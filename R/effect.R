#' The effect of a policy in a panel
#'
#' Give a long table with a row for each unit and period, such as a state and a year, and say which
#' rows were `treated`. The untreated rows are completed by [qb_complete()], in the order of the
#' periods, and that gives each treated row its *counterfactual*: what it would have been without
#' the treatment. The effect is the mean of the actual less the counterfactual over the treated
#' rows. Print the result, `plot()` it, and read the checks in its `summary()`.
#'
#' The counterfactual is then tried on the other units, in the same periods. Their mean error is
#' taken out of the effect, and the interval is widened if their errors are larger than the fit
#' expects.
#'
#' Units may start at different times, leave the treatment again, or lack some periods. A unit that
#' is always treated has nothing to compare with, and is left out with a note.
#'
#' @section What must be assumed:
#' * **No anticipation or carry-over.** The treatment changes only the rows that are marked. If
#'   units react early, or stay changed after it ends, mark those rows too.
#' * **No spillover.** One unit's treatment leaves the others as they were.
#' * **Nothing else happened.** Treatment may depend on a unit's level, trend and past, but not on a
#'   shock that came with it and that the other units did not have.
#' * **Covariates** are not themselves changed by the treatment.
#'
#' The interval is for the average effect on these rows, not on other units or times.
#'
#' @section Checks:
#' A *placebo* is a treatment that never took place, whose estimate should be near 0. `summary()`
#' fits the panel again for two kinds.
#' * **In time**: the treated units' last untreated periods, up to a quarter of them, are hidden
#'   too. An interval that misses 0 suggests anticipation, or trends that the model cannot follow.
#' * **Among units**: up to 30 untreated units are each given a treated unit's periods. About 1 in
#'   20 of their intervals should miss 0.
#'
#' They can show that an assumption fails, but not that it holds.
#'
#' @param formula A formula, `outcome ~ unit + period`. The periods are dates, numbers, or a factor
#'   with its levels in order.
#' @param data A data frame.
#' @param treated `TRUE` or 1 for each treated row: a column of `data`, quoted or not, an expression
#'   in its columns, or a vector.
#' @param ... For `qb_effect()`, arguments of [qb_complete()], such as `covariates`, `family` and
#'   `method`. For `plot()`, graphical parameters. Otherwise it must be empty.
#' @param x,object A fit made by `qb_effect()`.
#' @param parm Not used.
#' @param level,conf.level A number between 0 and 1: the intervals' probability.
#' @param by A string: the effect `"overall"`, or for each `"period"`, each `"unit"`, or each number
#'   of periods `"since"` the treatment began, from 0.
#' @param type A string. `"actual"` plots the treated units' mean outcome and its counterfactual.
#'   `"since"` plots the effect by the periods since the treatment began, with the placebo in time
#'   before 0.
#' @return A list of class `qb_effect`, whose `counterfactual` is the fit of the untreated rows.
#'   `coef()`, `vcov()` and `confint()` give the average effect. `tidy()` gives a data frame with
#'   the `estimate`, `std.error`, `conf.low`, `conf.high` and number of `cells`. `summary()` has
#'   such tables as `effect`, `time_placebo` and `unit_placebos`. `plot()` returns what it drew.
#' @references Athey, Bayati, Doudchenko, Imbens and Khosravi (2021). Matrix completion methods for
#'   causal panel data models. *Journal of the American Statistical Association* 116, 1716-1730.
#' @examples
#' # Britain's front seats had to have belts on from February 1983, and its rear seats did not.
#' belts <- data.frame(
#'   seat = rep(c("front", "rear"), each = 192), month = 1:192,
#'   hurt = log(c(Seatbelts[, c("front", "rear")]))
#' )
#' fit <- qb_effect(hurt ~ seat + month, belts, treated = seat == "front" & month >= 170)
#' fit
#' plot(fit)
#' @export
qb_effect <- function(formula, data, treated, ...) {
  check_formula(formula)
  if (missing(data) || missing(treated)) {
    abort("Give {.arg data}, and which rows were {.arg treated}.")
  }
  columns <- formula_columns(formula)
  if (length(formula) != 3 || length(columns) != 2) {
    abort("The formula must look like {.code outcome ~ unit + period}.")
  }
  check_columns(data, columns, "data")
  if ("ordered" %in% ...names()) abort("The periods are always ordered. Leave out {.arg ordered}.")
  treated <- treated_rows(extra_column(substitute(treated), "treated", data, parent.frame()))
  data <- as.data.frame(data)
  check_period_last(data[columns], treated)
  call <- match.call(expand.dots = FALSE)
  arguments <- as.list(call$...)
  weights <- extra_column(arguments[["weights"]], "weights", data, parent.frame())
  arguments$weights <- weights[!treated]
  fit <- untreated_fit(formula, data[!treated, , drop = FALSE], arguments, parent.frame())
  cells <- treated_cells(fit, formula, data[treated, , drop = FALSE], weights[treated])
  new_fit(
    "qb_effect", call = verb_call(match.call(), "qb_effect"), method = fit$method,
    nobs = fit$nobs + cell_count(cells), convergence = fit$convergence, counterfactual = fit,
    cells = cells, effects = averaged_effects(fit, cells, effect_groups(cells))
  )
}

treated_rows <- function(values) {
  if (!is.logical(values) && !(is.numeric(values) && all(values %in% c(0, 1, NA)))) {
    refuse_argument(values, "treated", "TRUE or FALSE, or 1 or 0, for each row")
  }
  check_values(values, "treated", row_text)(!is.na(values), "known")
  if (!any(values == 1) || all(values == 1)) {
    abort("Some rows must be {.arg treated}, and some not.")
  }
  values == 1
}

# Treatments mostly start and stay. One that does so along the units and not the periods has them
# swapped.
check_period_last <- function(ids, treated) {
  switches <- function(k) {
    sorted <- order(xtfrm(ids[[3 - k]]), xtfrm(ids[[k]]))
    same <- diff(xtfrm(ids[[3 - k]])[sorted]) == 0
    changes <- diff(treated[sorted])[which(same)]
    c(off = sum(changes < 0), on = sum(changes > 0))
  }
  stays <- !is_text(ids[[1]]) && identical(switches(1) > 0, c(off = FALSE, on = TRUE))
  if (stays && switches(2)[["off"]] > 1) {
    abort(
      "The treatment starts and stays along {.field {names(ids)[1]}}, which looks like the period.",
      "Put the period last in the formula or, if that is the unit, make it a factor."
    )
  }
}

# The `arguments` are passed on as they were written, so that they may name columns.
untreated_fit <- function(formula, table, arguments, caller) {
  arguments$scale <- arguments$scale %||% FALSE
  call <- as.call(c(qb_complete, quote(.formula), quote(.table), ordered = 2, arguments))
  fit <- eval(call, list(.formula = formula, .table = table), caller)
  replace(fit, "call", list(NULL))
}

# With their `value`, their `unit` and `period` as given, and the periods `since` their spell began.
# Shares also have their trials as `weights`.
treated_cells <- function(fit, formula, table, weights) {
  data <- fit$data
  cells <- newdata_cells(data, table)
  response <- response_cells(formula, table, data$columns, data$outcomes)
  cells$value <- response$value
  if (has_trials(data)) cells$weights <- with_extras(response, list(weights = weights))$weights
  trials <- cells$weights %||% 1
  known <- is_placed(cells) & !is.na(cells$value + trials) & trials > 0
  if (!all(known)) note("Dropped {sum(!known)} treated row{?s} with a missing value or ID.")
  always <- known & cells$index[[1]] == 0
  if (any(always)) {
    note(
      "Left out, as never seen untreated: {listed(unique(as.character(cells$ids[[1]][always])))}."
    )
  }
  kept <- which(known & !always)
  if (length(kept) == 0) abort("No treated row belongs to a unit that is also seen untreated.")
  ids <- lapply(cells$ids, function(own) without_unused_levels(own[kept]))
  cells <- cells_at(cells, kept)
  if (anyNA(cells$ticks[[1]])) {
    abort("Some treated periods have no place in the order. Give them as numbers or dates.")
  }
  c(cells, list(unit = ids[[1]], period = ids[[2]], since = spell_ages(data, cells)))
}

# A spell begins with a unit's first treated period after an untreated one.
spell_ages <- function(data, cells) {
  ticks <- c(cells$ticks[[1]], cell_ticks(data, data)[[1]])
  units <- c(cells$index[[1]], data$index[[1]])
  period <- match(ticks, sort(unique(ticks)))
  sorted <- order(units, period)
  is_treated <- sorted <= cell_count(cells)
  spell <- cumsum(c(TRUE, diff(units[sorted]) != 0 | diff(is_treated) != 0))
  ages <- period[sorted] - period[sorted][match(spell, spell)]
  ages[order(sorted)][seq_len(cell_count(cells))]
}

# For each way to average: the `terms`, and each cell's `group` among them.
effect_groups <- function(cells) {
  grouped <- function(terms, keys = terms) {
    sorted <- sort(unique(keys))
    list(terms = terms[match(sorted, keys)], group = match(keys, sorted))
  }
  list(
    overall = grouped(rep("effect", cell_count(cells))),
    period = grouped(cells$period, cells$ticks[[1]]), since = grouped(cells$since),
    unit = grouped(cells$unit, cells$index[[1]])
  )
}

effect_draw_count <- 2000

# For each of the `groups`: its `terms`, their `cells`, the `estimate`, and a row of `draws` for
# each.
averaged_effects <- function(fit, cells, groups) {
  slots <- full_slots(fit$data, cells)
  means <- function(values) {
    lapply(groups, function(own) rowsum(values, own$group) / tabulate(own$group))
  }
  controls <- control_errors(fit, cells)
  estimates <- means(cells$value - response_means(fit, slots) - controls$shift)
  count <- min(effect_draw_count, max(400, 2e7 %/% cell_count(cells)))
  draws <- with_own_seed(fit$seed, predictive_draws(fit, slots, count))
  draws <- means(cells$value - do.call(cbind, draws))
  Map(function(own, estimate, draws) {
    # Centring takes the draws' own error out of the intervals.
    list(
      terms = own$terms, cells = tabulate(own$group), estimate = c(estimate),
      draws = unname(controls$stretch * (draws - rowMeans(draws)) + c(estimate))
    )
  }, groups, estimates, draws)
}
