# Classes that change what a column's numbers mean.

# The values that a column stands for. An `integer64` reads as nonsense until bit64 is loaded, and
# haven keeps the codes that an SPSS file declares missing.
true_values <- function(x) {
  if (inherits(x, "integer64")) loadNamespace("bit64")
  if (!inherits(x, "haven_labelled")) {
    return(x)
  }
  values <- as.vector(unclass(x))
  range <- attr(x, "na_range") %||% c(NA, NA)
  declared <- values %in% attr(x, "na_values") | values >= range[1] & values <= range[2]
  replace(values, which(declared), NA)
}

true_columns <- function(table) {
  if (!is.list(table)) {
    return(table)
  }
  for (k in which(vapply(table, inherits, NA, c("integer64", "haven_labelled")))) {
    table[[k]] <- true_values(table[[k]])
  }
  table
}

measure_names <- c(
  Date = "dates", POSIXt = "date-times", difftime = "durations", units = "numbers with units"
)

measure_name <- function(x) {
  c(measure_names[intersect(class(x), names(measure_names))], "plain values")[[1]]
}

# An empty copy of a column whose numbers have a unit, and NULL for any other.
measure_of <- function(x) if (inherits(x, names(measure_names))) x[0]

# Plain numbers are taken to be in the unit already.
in_unit_of <- function(values, trained, name) {
  if (!inherits(values, names(measure_names)) || is_text(trained)) {
    return(values)
  }
  if (measure_name(values) != measure_name(trained)) {
    abort(
      "{.field {name}} holds {measure_name(values)}, but held {measure_name(trained)} in training.",
      "The two count in different units. Convert the new ones."
    )
  }
  if (inherits(values, "hms")) class(values) <- "difftime"
  if (inherits(values, c("difftime", "units"))) as_input_error(units(values) <- units(trained))
  values
}

in_training_units <- function(table, trained) {
  for (name in intersect(names(table), names(trained))) {
    table[[name]] <- in_unit_of(table[[name]], trained[[name]], name)
  }
  table
}
