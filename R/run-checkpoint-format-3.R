# Reading a checkpoint of format 3.

# Its fit took the units of a matrix and of its weights as they came, and spelt its family in three
# settings.
from_format_3 <- function(saved) {
  saved$choices[c("mixed_units", "weight_unit")] <- list(0L, 1)
  saved$choices$line_sizes <- renamed(saved$choices$line_sizes, prior_weights = "pulls")
  fit <- saved$fit
  clicks <- isTRUE(fit$implicit)
  fit$model <- if (clicks) "clicks" else if (is.null(fit$variance)) fit$model else "intensity"
  fit$family <- fit$variance %||% fit$family %||% if (clicks) "implicit" else "gaussian"
  if (isTRUE(fit$scale)) fit$scaled_mode <- 2L
  saved$fit <- fit[!names(fit) %in% c("implicit", "variance")]
  c(saved, list(unrecorded = "layout"))
}
