# Intervals, as predict() returns them.

# data.frame() turns names into row names, but takes as long as ranking a catalogue.
interval_frame <- function(fit, se, lwr, upr) {
  columns <- list(fit = fit, se = se, lwr = lwr, upr = upr)
  plain <- all(lengths(lapply(columns, attributes)) == 0, lengths(columns) == length(fit))
  if (plain) list2DF(columns) else data.frame(columns)
}

# With degrees of `freedom`, these two are Student's t, and `se` or `sd` is its scale.
normal_interval <- function(fit, se, level, freedom = NULL) {
  arm <- normal_noise(se, level, freedom)$arm
  interval_frame(fit, se, fit - arm, fit + arm)
}

normal_noise <- function(sd, level, freedom = NULL) {
  list(sd = sd, arm = stats::qt((1 + level) / 2, freedom %||% Inf) * sd)
}

# Widens each arm of a credible interval in quadrature by the `arm` of an added noise. That is exact
# where both are Gaussian, and keeps the skew of any other posterior.
add_noise <- function(credible, noise) {
  arm <- function(end) sqrt((end - credible$fit)^2 + noise$arm^2)
  interval_frame(
    credible$fit, sqrt(credible$se^2 + noise$sd^2),
    credible$fit - arm(credible$lwr), credible$fit + arm(credible$upr)
  )
}

# An interval_frame() for each row of draws. Type 1 keeps the ends of a discrete interval whole.
draw_intervals <- function(values, level, type = 7) {
  ends <- matrixStats::rowQuantiles(
    values, probs = (1 + c(-level, level)) / 2, type = type, drop = FALSE
  )
  # Interpolating between equal draws can round the ends past each other.
  upper <- pmax(ends[, 1], ends[, 2])
  interval_frame(rowMeans(values), matrixStats::rowSds(values), ends[, 1], upper)
}

# The `lwr` and `upr` of a table, as confint() returns them.
interval_matrix <- function(table, level) {
  percents <- format(50 * (1 + c(-level, level)), trim = TRUE, scientific = FALSE, digits = 3)
  `colnames<-`(as.matrix(table[c("lwr", "upr")]), paste(percents, "%"))
}

chosen_places <- function(names, parm, most = Inf, arg = "parm") {
  if (is.null(parm)) {
    return(seq_len(min(length(names), most)))
  }
  places <- match(parm, if (is.numeric(parm)) seq_along(names) else names)
  if (length(places) == 0 || anyNA(places)) {
    abort("{.arg {arg}} must name or number some of {listed(names)}.")
  }
  places
}
