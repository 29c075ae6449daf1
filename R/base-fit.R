# What every fit has.

# Raised when a saved fit needs migrating; docs/architecture.md lists the versions.
fit_format <- 2L

new_fit <- function(class, ...) {
  version <- unname(getNamespaceVersion("quasibayes"))
  fit <- list(format = fit_format, version = version, ...)
  fit$call <- kept_call(fit$call)
  structure(fit, class = c(class, "qb_fit"))
}

# Returns the fit in the present format.
check_fit <- function(fit, class = "qb_fit", maker = "a quasibayes fitting function") {
  if (!inherits(fit, class)) refuse_argument(fit, "fit", paste("a fit made by", maker))
  if (fit$format > fit_format) {
    abort(
      "This fit was saved in format {fit$format}; this quasibayes reads up to {fit_format}.",
      "Update the package to open it."
    )
  }
  if (fit$format == 1) from_fit_format_1(fit) else fit
}

factor_classes <- c("qb_lowrank", "qb_tensor")

check_factored <- function(fit) check_fit(fit, factor_classes, "qb_complete() or qb_nmf()")

# A projected completion keeps its parent's trace and convergence.
is_projection <- function(fit) is.list(fit$data) && !is.null(fit$data$ignored)

method_names <- c(
  vb = "variational Bayes", gibbs = "Gibbs sampling", map = "the posterior mode",
  svb = "stochastic variational Bayes", mcmc = "Hamiltonian Monte Carlo",
  ep = "expectation propagation", smc = "sequential Monte Carlo"
)

temperature_sentence <- function(settings) {
  if (isTRUE(settings$alpha != 1)) {
    paste0("The likelihood is tempered by alpha = ", number_text(settings$alpha), ".")
  }
}

noise_source <- function(settings) {
  if (!is.null(settings$lambda)) {
    return("(implied by lambda)")
  }
  if (is.null(settings$sigma)) "(estimated)" else "(given)"
}

#' @export
sigma.qb_fit <- function(object, ...) {
  check_fit(object)$sigma %||% abort("This model has no noise level.")
}

#' @export
nobs.qb_fit <- function(object, ...) {
  check_fit(object)$nobs
}

#' @export
formula.qb_fit <- function(x, ...) {
  formula <- if (inherits(x, factor_classes)) check_fit(x)$data$formula
  formula %||% abort("This fit was made without a formula. Give {.fn update} arguments by name.")
}

# The default methods would return NULL, or fail obscurely.
refuse_generic <- function(object, generic) {
  abort(
    "{.fn {generic}} has no meaning for a {.cls {class(object)[1]}} fit.",
    if (inherits(object, factor_classes)) "Use {.fn qb_factors}." else "See its {.fn summary}."
  )
}

#' @export
coef.qb_fit <- function(object, ...) refuse_generic(object, "coef")

#' @export
vcov.qb_fit <- function(object, ...) refuse_generic(object, "vcov")

#' @export
confint.qb_fit <- function(object, parm, level, ...) refuse_generic(object, "confint")

#' @export
fitted.qb_fit <- function(object, ...) refuse_generic(object, "fitted")

#' @export
residuals.qb_fit <- function(object, ...) refuse_generic(object, "residuals")

# The data frame that simulate() returns. `draw(nsim)` makes a list with a column for each.
simulation_frame <- function(draw, nsim, seed, observations) {
  nsim <- check_count(nsim, "nsim")
  check_memory(nsim * (3 * as.double(observations) + 20), "The simulation", "Lower `nsim`")
  with_seed_attribute(seed, list2DF(stats::setNames(draw(nsim), paste0("sim_", seq_len(nsim)))))
}

# Evaluates `code`, and records how to repeat it as stats::simulate() does: by the seed and the kind
# of generator or, with no seed, by the generator's state beforehand.
with_seed_attribute <- function(seed, code) {
  if (is.null(seed)) {
    if (is.null(globalenv()$.Random.seed)) stats::runif(1)
    state <- globalenv()$.Random.seed
    return(`attr<-`(code, "seed", state))
  }
  value <- withr::with_seed(check_count(seed, "seed", min = -.Machine$integer.max), code)
  `attr<-`(value, "seed", structure(seed, kind = as.list(RNGkind())))
}

#' @importFrom stats simulate weights
#' @export
simulate.qb_fit <- function(object, nsim, seed, ...) refuse_generic(object, "simulate")

#' @importFrom stats logLik deviance
#' @export
logLik.qb_fit <- function(object, ...) refuse_point_score("logLik")

#' @export
deviance.qb_fit <- function(object, ...) refuse_point_score("deviance")

refuse_point_score <- function(generic) {
  abort(
    "{.fn {generic}} scores a single estimate, and this fit is a posterior.",
    "Compare factor models by {.fn qb_validate}, and regressions by {.fn loo} or {.fn qb_evidence}."
  )
}

#' @export
predict.qb_fit <- function(object, ...) refuse_generic(object, "predict")

#' @export
weights.qb_fit <- function(object, ...) refuse_generic(object, "weights")

#' @export
plot.qb_fit <- function(x, ...) refuse_generic(x, "plot")

# nolint start: object_name_linter.
#' @exportS3Method generics::tidy qb_fit
tidy.qb_fit <- function(x, ...) refuse_generic(x, "tidy")

#' @exportS3Method generics::augment
augment.qb_fit <- function(x, ...) refuse_generic(x, "augment")

#' @exportS3Method loo::loo
loo.qb_fit <- function(x, ...) refuse_generic(x, "loo")
# nolint end
