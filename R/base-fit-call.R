# The call that a fit keeps for update().

# The call as update() needs it: under the verb's own name, not its method's.
verb_call <- function(call, verb) {
  call[[1]] <- call("::", quote(quasibayes), as.name(verb))
  call
}

# do.call() puts the arguments' values into a call, and with them whole tables and their callers'
# frames. Data give way to a request to supply them again.
kept_call <- function(call, arg = "") {
  if (inherits(call, "formula")) call <- bare_code(call)
  if (holds_data(call, arg)) {
    return(call("stop", sprintf("Give `%s` again: the fit does not keep it.", arg)))
  }
  if (!is.call(call) || identical(call[[1]], quote(`function`))) {
    return(detached_value(call))
  }
  args <- if (nzchar(arg)) arg else names(call) %||% ""
  as.call(Map(kept_call, as.list(call), args))
}

row_arguments <- c(
  "x", "y", "data", "newdata", "predictions", "weights", "time", "offset", "subset"
)

holds_data <- function(value, arg) {
  if (is.language(value)) {
    return(FALSE)
  }
  inherits(value, c("data.frame", "qb_fit", "qb_shards")) ||
    arg %in% row_arguments && (length(value) > 1 || is.list(value))
}
