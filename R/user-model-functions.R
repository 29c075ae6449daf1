# Calling and checking the functions given to qb_model().

refuse_at <- function(x, name, problem) {
  message <- format_message(
    c("{.arg {name}} {problem}", "It was given the parameters {toString(signif(x, 6), 300)}."),
    environment()
  )
  stop(errorCondition(message, parameters = x, class = "qb_error"))
}

call_user <- function(model, name, x) {
  names(x) <- model$names
  values <- withCallingHandlers(
    if (is.null(model$data)) model[[name]](x) else model[[name]](x, model$data),
    error = function(error) refuse_at(x, name, paste("failed:", conditionMessage(error)))
  )
  if (anyNA(values)) refuse_at(x, name, "returned NaN or NA.")
  if (!is.numeric(values) || length(values) == 0) refuse_at(x, name, "must return numbers.")
  as.double(values)
}

user_log_lik <- function(model, x) {
  values <- call_user(model, "log_lik", x)
  if (any(values == Inf)) refuse_at(x, "log_lik", "returned Inf.")
  values
}

# Central differences, or one-sided ones beside an edge.
numerical_gradient <- function(model, x) {
  total <- function(x) sum(user_log_lik(model, x))
  vapply(seq_along(x), function(k) {
    ends <- x[k] + c(-1, 1) * 1e-6 * max(abs(x[k]), 1e-2)
    values <- vapply(ends, function(end) total(replace(x, k, end)), 0)
    beyond <- values == -Inf
    if (all(beyond)) refuse_at(x, "log_lik", "is -Inf on both sides, so it has no gradient.")
    if (any(beyond)) values[beyond] <- total(x)
    diff(values) / diff(replace(ends, beyond, x[k]))
  }, 0)
}

user_gradient <- function(model, x) {
  if (is.null(model$gradient)) {
    return(numerical_gradient(model, x))
  }
  values <- call_user(model, "gradient", x)
  if (length(values) != length(x)) {
    refuse_at(
      x, "gradient", paste0("returned ", counted(length(values), "value"), ", not ", length(x), ".")
    )
  }
  if (any(is.infinite(values))) refuse_at(x, "gradient", "returned an infinite value.")
  values
}

# A start of zeros can hide a missing term, so a point beside it is checked as well.
check_gradient <- function(model, start) {
  total <- function(x) sum(user_log_lik(model, x))
  beside <- start + 0.01 * cos(seq_along(start)) * pmax(abs(start), 0.1)
  for (x in list(start, beside)) {
    if (total(x) == -Inf) next
    claimed <- user_gradient(model, x)
    for (k in seq_along(x)) check_derivative(total, x, k, claimed[k])
  }
}

# No one step suits every scale, so it is enough that one of several agrees.
check_derivative <- function(total, x, k, claimed) {
  steps <- max(abs(x[k]), 0.1) * 10^-c(5, 3, 7, 9)
  found <- NULL
  for (step in steps) {
    ends <- c(total(replace(x, k, x[k] + step)), total(replace(x, k, x[k] - step)))
    slope <- (ends[1] - ends[2]) / (2 * step)
    found <- found %||% slope
    rounding <- 1e-15 * max(abs(ends)) / max(step, steps[1])
    if (!is.finite(slope) || abs(slope - claimed) <= 1e-4 * abs(claimed) + 10 * rounding + 1e-8) {
      return(invisible())
    }
  }
  refuse_at(x, "gradient", sprintf(
    "does not match `log_lik`: entry %d is %.6g, but finite differences give %.6g.", k, claimed,
    found
  ))
}
