# Errors, warnings and notes. Each argument is one line of a cli template. Templates are always
# literals: users' text enters only as an interpolated value, which cli never evaluates.

format_lines <- function(templates, frame) {
  vapply(templates, cli::format_inline, "", .envir = frame, USE.NAMES = FALSE)
}

format_message <- function(templates, frame) paste(format_lines(templates, frame), collapse = "\n")

abort <- function(..., class = NULL, frame = parent.frame()) {
  stop(errorCondition(format_message(c(...), frame), class = c(class, "qb_error")))
}

warn <- function(..., class = NULL, frame = parent.frame()) {
  warning(warningCondition(format_message(c(...), frame), class = c(class, "qb_warning")))
}

note <- function(..., frame = parent.frame()) {
  condition <- simpleMessage(paste0(format_message(c(...), frame), "\n"))
  class(condition) <- c("qb_note", class(condition))
  message(condition)
}

# For many fits in a row: silences their notes, and gives one warning for all of theirs.
counting_warnings <- function(code) {
  seen <- character()
  remember <- function(warning) {
    seen <<- c(seen, conditionMessage(warning))
    invokeRestart("muffleWarning")
  }
  result <- withCallingHandlers(suppressMessages(code, classes = "qb_note"), qb_warning = remember)
  if (length(seen) > 0) warn("The fits gave {length(seen)} warning{?s}. The first was: {seen[1]}")
  result
}

# Prints sentences for a summary, wrapped to the console.
say <- function(..., frame = parent.frame()) say_plain(format_lines(c(...), frame))

# The same for text that is no template.
say_plain <- function(...) writeLines(strwrap(c(...), exdent = 2))

count_text <- function(n) format(n, big.mark = ",", scientific = FALSE, trim = TRUE)

counted <- function(n, noun) paste0(count_text(n), " ", noun, if (n != 1) "s")

# Quotes the first few values, and counts the rest.
listed <- function(values, most = 12) {
  shown <- toString(encodeString(as.character(utils::head(values, most)), quote = '"'))
  rest <- length(values) - most
  if (rest > 0) paste(shown, "and", count_text(rest), "more") else shown
}

number_text <- function(x) format(x, digits = 3)

# R's modelling functions explain their errors well; this only gives them the package's class.
as_input_error <- function(code) {
  tryCatch(code, error = function(error) abort("{conditionMessage(error)}"))
}
