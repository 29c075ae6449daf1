# Reading a checkpoint of format 3.

# Its fit took the units of a matrix and of its weights as they came, made only exact sweeps, never
# lengthened its chains past their usual length, and spelt its family in three settings.
from_format_3 <- function(saved) {
  saved$choices[c("mixed_units", "weight_unit")] <- list(0L, 1)
  saved$choices[c("cheap_sweeps", "doublings", "thorough")] <- list(FALSE, 0, FALSE)
  saved$choices$neighbours <- FALSE
  if (!is.null(saved$state)) saved$state <- lapply(saved$state, with_exact_sweeps)
  saved$choices$line_sizes <- renamed(saved$choices$line_sizes, prior_weights = "pulls")
  fit <- saved$fit
  clicks <- isTRUE(fit$implicit)
  fit$model <- if (clicks) "clicks" else if (is.null(fit$variance)) fit$model else "intensity"
  fit$family <- fit$variance %||% fit$family %||% if (clicks) "implicit" else "gaussian"
  if (isTRUE(fit$scale)) fit$scaled_mode <- 2L
  saved$fit <- fit[!names(fit) %in% c("implicit", "variance")]
  c(saved, list(unrecorded = "layout"))
}

# Each new field stands beside one that format 3 had.
with_exact_sweeps <- function(state) {
  fields <- state$shared
  paths <- function(ending) sub(ending, "", grep(ending, names(fields), value = TRUE))
  fields[sprintf("%sdiagonal", paths("drawn$"))] <- list(0)
  fields[outer(
    paths("term_products$"), c("may_cheapen", "cheap", "cheap_objective"), paste0
  )] <- list(0)
  fields[sprintf("%ssharpness", paths("learns_shapes$"))] <- list(1)
  fields[sprintf("%sgain_of_means", paths("term_products$"))] <- list(-1)
  fields[sprintf("%searlier_cross", paths("cross$"))] <- fields[sprintf("%scross", paths("cross$"))]
  for (path in paths("inherited_precision$")) {
    fields[[paste0(path, "crowded_at")]] <- 0
    batched <- startsWith(names(fields), paste0(path, "batches/"))
    fields[[paste0(path, "in_batches")]] <- as.double(any(batched))
  }
  replace(state, "shared", list(fields))
}
