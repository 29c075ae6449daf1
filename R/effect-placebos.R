# Treatments that never took place.

# The effects on some of the untreated cells, by a fit that has lost them. `group(cells)` gives the
# ways to average them.
hidden_effects <- function(fit, places, group) {
  control <- inner_control(present_control(fit), seed = fit$seed)
  split <- split_data(fit$data, places, control)
  refit <- suppressMessages(refit_factors(fit, split$train, list(), "vb", control))
  averaged_effects(refit, split$test, group(split$test))
}

# The last quarter of the periods before each unit's first treatment, and at most as many as that
# treatment has. Its `since` counts back from -1.
time_placebo <- function(x) {
  data <- x$counterfactual$data
  ticks <- cell_ticks(data, data)[[1]]
  first <- tapply(x$cells$ticks[[1]], factor(x$cells$index[[1]], seq_len(data$axes[[1]]$size)), min)
  before <- which(ticks < first[data$index[[1]]])
  unit <- data$index[[1]][before]
  back <- stats::ave(-ticks[before], unit, FUN = function(own) match(own, sort(unique(own))))
  hidden <- back <= pmin(stats::ave(back, unit, FUN = max) %/% 4, max(x$cells$since) + 1)
  if (!any(hidden)) {
    return(NULL)
  }
  hidden_effects(x$counterfactual, before[hidden], function(cells) {
    back <- back[hidden]
    list(
      overall = list(terms = "placebo", group = rep(1L, length(back))),
      since = list(terms = -rev(seq_len(max(back))), group = max(back) + 1 - back)
    )
  })
}

most_placebo_units <- 30

# Untreated units take the treated ones' periods in turn, a fifth of them in each fit.
unit_placebos <- function(x, level) {
  data <- x$counterfactual$data
  treated <- unique(x$cells$index[[1]])
  controls <- setdiff(data$axes[[1]]$used, treated)
  if (length(controls) < 3) {
    return(NULL)
  }
  size <- ceiling(length(controls) / 5)
  controls <- controls[evenly(length(controls), most_placebo_units)]
  model <- replace(integer(data$axes[[1]]$size), controls, rep_len(treated, length(controls)))
  keys <- function(units, ticks) units + ticks * as.double(data$axes[[1]]$size + 1)
  fake <- keys(model[data$index[[1]]], cell_ticks(data, data)[[1]]) %in%
    keys(x$cells$index[[1]], x$cells$ticks[[1]])
  folds <- unname(split(controls, (seq_along(controls) - 1) %/% size))
  do.call(rbind, lapply(folds, function(units) {
    places <- which(fake & data$index[[1]] %in% units)
    if (length(places) == 0) {
      return(NULL)
    }
    effect_table(level = level, hidden_effects(x$counterfactual, places, function(cells) {
      own <- sort(unique(cells$index[[1]]))
      list(list(terms = axis_ids(data$axes[[1]], own), group = match(cells$index[[1]], own)))
    })[[1]])
  }))
}
