# What a linear model's method cannot hold is refused before any work.

# For a linear model with at least so many `columns`. Until they are known, a family's own
# parameters count as one.
check_linear_method <- function(columns, method, settings, control) {
  # family: a rule has a loss in its place.
  entry <- if (!is.null(settings$family)) find_family(settings$family)
  nuisance <- length(settings$family$learnt$prior$mean)
  learns <- !is.null(entry$learnt) || !is.null(entry$has_noise) && is.null(settings$sigma)
  if (method == "ep") {
    check_method_memory(method, columns, control, outer = max(nuisance, learns))
  } else {
    check_method_memory(method, columns + nuisance, control)
  }
  if (method == "svb" && !is.null(control$projected)) {
    check_projection(control$projected, settings$covariance, columns + nuisance)
  }
}

frame_columns <- function(frame) coded_columns(frame) - 1 + attr(attr(frame, "terms"), "intercept")

# The columns that a dot stands for at least. R takes quadratic time and memory to expand one.
dot_columns <- function(formula, data) {
  dotted <- is.data.frame(data) && "." %in% all.vars(right_side(formula))
  if (dotted) max(ncol(data) - length(all.vars(formula)), 0) else 0
}
