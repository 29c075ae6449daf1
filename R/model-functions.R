# Calling and checking the functions given to qb_model().

refuse_at <- function(x, name, problem) {
  message <- format_message(
    c("{.arg {name}} {problem}", "It was given the parameters {toString(signif(x, 6), 300)}."),
    environment()
  )
  stop(errorCondition(message, parameters = x, class = "qb_error"))
}

# The user's function, of the parameters alone.
user_function <- function(model, name) {
  f <- model[[name]]
  data <- model$data
  names <- model$names
  function(x) {
    names(x) <- names
    if (is.null(data)) f(x) else f(x, data)
  }
}

call_user <- function(model, name, x) {
  values <- withCallingHandlers(
    user_function(model, name)(x),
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

# A function that gives the gradient at `x`, where the log likelihood is `value`. It takes forward
# differences, or backward ones beside an edge, along the directions of the posterior's `frame`. The
# error is then the same small share of a standard deviation in every direction.
numerical_gradient <- function(frame) {
  size <- sqrt(rounding_noise(frame))
  steps <- lapply(seq_along(frame$x), function(k) size * frame$root[, k])
  inverse <- in_frame(frame, diag(length(steps))) / size
  function(model, x, value) {
    log_lik <- user_function(model, "log_lik")
    at <- x
    rises <- withCallingHandlers(
      vapply(steps, function(step) sum(log_lik(at <<- x + step)), 0) - value,
      error = function(error) refuse_at(at, "log_lik", paste("failed:", conditionMessage(error)))
    )
    for (k in which(!is.finite(rises))) {
      # This refuses anything but -Inf.
      user_log_lik(model, x + steps[[k]])
      rises[k] <- value - sum(user_log_lik(model, x - steps[[k]]))
      if (rises[k] == Inf) refuse_at(x, "log_lik", "is -Inf on both sides, so it has no gradient.")
    }
    drop(rises %*% inverse)
  }
}

user_gradient <- function(model, x) {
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
  surface <- model_surface(model, 1, list(mean = 0 * start, sd = NA * start))
  widths <- axis_frame(surface, start)$widths
  for (x in list(start, start + 0.1 * cos(seq_along(start)) * widths)) {
    if (surface$energy(x) == Inf) next
    claimed <- user_gradient(model, x)
    for (k in seq_along(x)) check_derivative(surface$energy, x, k, claimed[k], widths[k])
  }
}

# No one step suits every shape, so it is enough that one of several agrees.
check_derivative <- function(energy, x, k, claimed, width) {
  steps <- width * 10^-c(3, 1, 5, 7)
  found <- NULL
  for (step in steps) {
    places <- x[k] + c(-step, step)
    ends <- c(energy(replace(x, k, places[1])), energy(replace(x, k, places[2])))
    slope <- -diff(ends) / diff(places)
    found <- found %||% slope
    rounding <- 1e-14 * max(abs(ends)) / max(step, steps[1]) + 1e-6 / width
    if (!is.finite(slope) || abs(slope - claimed) <= 1e-4 * abs(claimed) + rounding) {
      return(invisible())
    }
  }
  refuse_at(x, "gradient", sprintf(
    "does not match `log_lik`: entry %d is %.6g, but finite differences give %.6g.", k, claimed,
    found
  ))
}

#' @export
posterior_energy.qb_model <- function(fit) { # nolint: object_name_linter.
  at <- function(draws) {
    prior_energies(fit, draws) -
      fit$settings$alpha * apply(draws, 1, function(x) sum(user_log_lik(fit$model, x)))
  }
  list(at = at, cost = 1e6)
}
