# Draws of the factors of an NMF, aligned, and on the scale of qb_factors().

factor_draws <- function(fit, ndraws) {
  check_able(fit, "read_parts", "draws of its factors, which any rotation would change")
  posterior <- fit$posterior
  if (inherits(posterior, "qb_point")) refuse_point()
  if (qb_rank(fit) == 0) abort("The rank is 0, so there are no factors to draw.")
  check_memory(
    5 * (ndraws %||% natural_draws(posterior)) * sum(used_sizes(fit$data), 2) * qb_rank(fit),
    "Drawing the factors", "Lower `ndraws`, or use confint()"
  )
  posterior$modes <- Map(function(mode, k) {
    replace(mode, "covariance", list(entry_variances(posterior, k)))
  }, posterior$modes, 1:2)
  drawn <- draw_factors(posterior, picked_draws(posterior, ndraws), present_control(fit))
  draws <- lapply(c("u", "v"), function(factor) {
    at <- arrayInd(
      seq_along(fit$components$factors[[factor]]), dim(fit$components$factors[[factor]])
    )
    values <- entry_draws(drawn, fit$components, factor, at[, 1], at[, 2])
    `colnames<-`(values, entry_names(fit$data, factor, at[, 1], component_labels(fit, at[, 2])))
  })
  do.call(cbind, c(if (has_sigma(posterior)) list(sigma = drawn$scale * drawn$noise$draws), draws))
}
