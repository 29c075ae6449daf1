# The names that some code takes from outside itself.
#
# A use is a path: "cfg" for `cfg`, and c("cfg", "k") for `cfg$k` or `cfg[["k"]]`. A name that is
# called has the attribute `called`, since R then passes over whatever is not a function.

outer_uses <- function(code, bound = character()) {
  path <- picked_path(code)
  if (!is.null(path)) {
    return(if (nzchar(path[1]) && !path[1] %in% bound) list(path))
  }
  if (!is.call(code)) {
    return(NULL)
  }
  parts <- if (is_sum(code)) c(code[[1]], summands(code)$parts) else unname(as.list(code))
  if (!is.name(parts[[1]])) {
    return(uses_of_all(parts, bound))
  }
  verb <- as.character(parts[[1]])
  c(list(structure(verb, called = TRUE)), argument_uses(verb, parts[-1], bound))
}

uses_of_all <- function(parts, bound) {
  unique(unlist(lapply(unname(parts), outer_uses, bound), recursive = FALSE))
}

argument_uses <- function(verb, parts, bound) {
  switch(verb,
    `::` = , `:::` = NULL,
    `$` = , `@` = outer_uses(parts[[1]], bound),
    `function` = uses_of_all(c(as.list(parts[[1]]), parts[2]), c(bound, names(parts[[1]]))),
    `for` = c(uses_of_all(parts[2], bound), uses_of_all(parts[3], c(bound, all.vars(parts[[1]])))),
    `{` = block_uses(parts, bound),
    `<-` = , `=` = , `<<-` = assignment_uses(verb, parts, bound),
    get = , get0 = , do.call = , match.fun = {
      named <- Filter(function(part) is.character(part) && length(part) == 1, utils::head(parts, 1))
      c(named[!named %in% bound], uses_of_all(parts, bound))
    },
    uses_of_all(parts, bound)
  )
}

picked_path <- function(code) {
  if (is.name(code)) {
    return(sub("^[.][.][0-9]+$", "...", as.character(code)))
  }
  verb <- if (is.call(code) && length(code) == 3) code[[1]]
  picks <- identical(verb, quote(`$`)) || identical(verb, quote(`[[`)) && is.character(code[[3]])
  from <- if (picks) picked_path(code[[2]])
  if (!is.null(from)) c(from, as.character(code[[3]]))
}

# A name is the code's own from the statement after the one that is sure to set it.
block_uses <- function(statements, bound) {
  uses <- list()
  for (statement in statements) {
    uses <- c(uses, outer_uses(statement, bound))
    bound <- c(bound, surely_assigned(statement))
  }
  unique(uses)
}

surely_assigned <- function(code) {
  if (!is.call(code) || !is.name(code[[1]])) {
    return(NULL)
  }
  switch(as.character(code[[1]]),
    `<-` = , `=` = c(if (is.name(code[[2]])) as.character(code[[2]]), surely_assigned(code[[3]])),
    `{` = unlist(lapply(as.list(code)[-1], surely_assigned)),
    `if` = if (length(code) == 4) intersect(surely_assigned(code[[3]]), surely_assigned(code[[4]]))
  )
}

# `f(x, i) <- value` reads the whole of x, and calls `f<-`.
assignment_uses <- function(verb, parts, bound) {
  target <- parts[[1]]
  uses <- c(outer_uses(parts[[2]], bound), if (is.call(target)) outer_uses(target, bound))
  reads <- is.call(target) || verb == "<<-"
  while (is.call(target)) {
    uses <- c(uses, list(structure(paste0(deparse1(target[[1]]), "<-"), called = TRUE)))
    target <- target[[2]]
  }
  c(uses, if (reads) outer_uses(target, bound))
}

is_called <- function(use) !is.null(attr(use, "called"))

use_names <- function(uses) vapply(uses, `[[`, "", 1)

# The `parts` of a sum, and which of them are `added`. A long sum is too deep for recursion.
summands <- function(code) {
  parts <- list()
  added <- logical()
  while (is_sum(code)) {
    parts[length(parts) + 1] <- list(code[[3]])
    added[length(parts)] <- operator_of(code) == "+"
    code <- code[[2]]
  }
  list(parts = rev(c(parts, list(code))), added = rev(c(added, TRUE)))
}

operator_of <- function(code) {
  if (is.call(code) && is.name(code[[1]])) as.character(code[[1]]) else ""
}
