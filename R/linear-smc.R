# Sequential Monte Carlo for a regression.

# Variational fits at each temperature guide the moves. They cannot bias the answer.
temper_regression <- function(problem, vb, control) {
  brief <- inner_control(control, iterations = 30, tolerance = 1e-3, progress = FALSE)
  fit_at <- function(share) {
    problem$temperature <- share * problem$temperature
    found <- tryCatch(linear_vb(problem, "full", brief, vb), qb_breakdown = function(error) NULL)
    found$joint %||% found
  }
  # A scale that is learnt makes a funnel, whose neck looks like the posterior at a higher
  # temperature.
  ladder <- if (is.null(problem$sigma) || length(vb$nuisance) > 0) c(1, 1.5, 3) else 1
  guide <- function(share) Filter(Negate(is.null), lapply(share * ladder, fit_at))
  run <- function(job, control, report) cpp_regression_run(problem, job, control, report)
  result <- temper_target(run, length(vb$mean) + length(vb$nuisance), control, guide)
  with_constants(result, noise_constant(problem, result$tempering$share))
}
