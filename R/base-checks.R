# Validators for the arguments of exported functions. Each returns the value that it checked.

is_number <- function(x) is.numeric(x) && length(x) == 1 && is.finite(x)

refuse_argument <- function(x, arg, wanted) {
  if (is.atomic(x) && length(x) == 1) abort("{.arg {arg}} must be {wanted}, not {.val {x}}.")
  if (inherits(x, "qb_fit")) abort("{.arg {arg}} must be {wanted}, not {.cls {class(x)[1]}}.")
  abort("{.arg {arg}} must be {wanted}, not {.cls {class(x)[1]}} of length {length(x)}.")
}

check_number <- function(x, arg, min = -Inf, max = Inf) {
  if (!is_number(x) || x < min || x > max) {
    limits <- c(if (min > -Inf) paste("at least", min), if (max < Inf) paste("at most", max))
    refuse_argument(x, arg, toString(c("a finite number", limits)))
  }
  as.double(x)
}

check_numbers <- function(x, arg) {
  if (!is.numeric(x) || length(x) == 0 || !all(is.finite(x))) {
    refuse_argument(x, arg, "finite numbers")
  }
  x
}

check_function <- function(x, arg) if (is.function(x)) x else refuse_argument(x, arg, "a function")

check_formula <- function(x) {
  if (!inherits(x, "formula")) refuse_argument(x, "formula", "a formula, such as y ~ x")
  x
}

check_positive <- function(x, arg) {
  if (!is_number(x) || x <= 0) refuse_argument(x, arg, "a positive number")
  as.double(x)
}

check_count <- function(x, arg, min = 1) {
  if (!is_number(x) || x != round(x) || x < min || x > .Machine$integer.max) {
    refuse_argument(x, arg, paste("a whole number from", min, "to", .Machine$integer.max))
  }
  as.integer(x)
}

check_probability <- function(x, arg) {
  if (!is_number(x) || x <= 0 || x >= 1) refuse_argument(x, arg, "a number between 0 and 1")
  as.double(x)
}

check_flag <- function(x, arg) {
  if (!isTRUE(x) && !isFALSE(x)) refuse_argument(x, arg, "TRUE or FALSE")
  x
}

# The choices are the argument's default in the calling function.
check_choice <- function(x, arg, choices = eval(formals(sys.function(sys.parent()))[[arg]])) {
  if (identical(x, choices)) {
    return(choices[1])
  }
  if (!is.character(x) || length(x) != 1 || !x %in% choices) {
    refuse_argument(x, arg, paste("one of", toString(dQuote(choices, FALSE))))
  }
  x
}

check_made_by <- function(x, arg, maker, class = maker) {
  if (!inherits(x, class)) refuse_argument(x, arg, paste0("made by ", maker, "()"))
  x
}

check_optional <- function(x, check, ...) if (!is.null(x)) check(x, ...)

check_no_dots <- function(...) {
  if (...length() == 0) {
    return(invisible())
  }
  named <- setdiff(...names(), c("", NA))
  settings <- intersect(named, names(formals(qb_control)))
  if (length(settings) > 0) {
    refuse_setting(settings[1], exists("control", parent.frame(), inherits = FALSE))
  }
  if (length(named) > 0) abort("Unknown argument{?s} {.arg {named}}. Check the spelling.")
  abort("{(...length())} unnamed argument{?s} {?is/are} too many. Give these by name.")
}

refuse_setting <- function(setting, takes_control) {
  abort(
    "{.arg {setting}} is an argument of {.fn qb_control}.",
    if (takes_control) {
      "Give {.code control = qb_control({setting} = ...)}."
    } else {
      "This function takes no {.arg control}, so leave it out."
    }
  )
}
