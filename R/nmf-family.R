# The families of NMF other than the Gaussian. A cell of mean M has the variance
# linear * M + quadratic * M^2 (src/models/intensity/noise.h).
#
# Each names its `law` among the `families`, and gives that law's `own` parameter for a `quadratic`.
# `quantile` and `log_density` are those of a new value whose mean has the squared coefficient of
# variation `doubt`.

count_quantile <- function(p, mean, doubt, quadratic) {
  stats::qnbinom(p, 1 / (quadratic + (1 + quadratic) * doubt), mu = mean)
}

# It holds for fractions too.
count_log_density <- function(y, mean, doubt, quadratic) {
  size <- 1 / pmax(quadratic + (1 + quadratic) * doubt, 1e-8)
  mean <- pmax(mean, .Machine$double.xmin)
  y * log(mean / (size + mean)) - size * log1p(mean / size) - log(y + size) - lbeta(size, y + 1)
}

# A new power is exponential, with a mean that is inverse gamma of this shape.
power_shape <- function(doubt) 2 + 1 / pmax(doubt, 1e-12)

nmf_families <- list(
  poisson = list(
    title = "Poisson", law = "poisson", linear = 1, quadratic = 0, quantile = count_quantile,
    log_density = count_log_density
  ),
  # Its size starts low, since components that noise has made are hard to undo.
  negative_binomial = list(
    title = "negative binomial", law = "negative_binomial", linear = 1, quadratic = 1,
    learnt = TRUE, own = function(quadratic) -log(quadratic), quantile = count_quantile,
    log_density = count_log_density
  ),
  itakura_saito = list(
    title = "exponential (Itakura-Saito)", law = "gamma", linear = 0, quadratic = 1,
    own = function(quadratic) 0,
    log_density = function(y, mean, doubt, quadratic) {
      shape <- power_shape(doubt)
      log(shape / (shape - 1) / mean) - (shape + 1) * log1p(y / mean / (shape - 1))
    },
    quantile = function(p, mean, doubt, quadratic) {
      shape <- power_shape(doubt)
      mean * (shape - 1) * expm1(-log1p(-p) / shape)
    }
  )
)

# NULL for the Gaussian, and for a completion.
nmf_family <- function(settings) if (!is.null(settings$variance)) nmf_families[[settings$variance]]

# `given` says which of the arguments that only the Gaussian takes were given.
with_nmf_family <- function(settings, family, method, given) {
  if (is.function(family) || inherits(family, "family")) family <- check_family(family)$family
  family <- check_choice(family, "family", c("gaussian", names(nmf_families)))
  if (family == "gaussian") {
    return(settings)
  }
  if (any(given)) {
    abort("{.arg {names(which(given))[1]}} is for Gaussian noise, not the {family} family.")
  }
  if (method == "gibbs" && nmf_families[[family]]$linear == 0) {
    abort("The {family} family has no sampler. Use {.code method = \"vb\"}.")
  }
  replace(settings, c("variance", "family"), list(family, named_family(nmf_families[[family]]$law)))
}

check_not_negative <- function(data, settings, arg = "x") {
  x <- data$matrix
  bad <- if (data$description$negative > 0) Matrix::which(x < 0, arr.ind = TRUE)
  if (is.null(bad)) {
    return(invisible())
  }
  abort(
    "{.arg {arg}} holds {x[bad][1]} at {cell_name(bad[1, 1], bad[1, 2], dimnames(x))}.",
    "The {settings$variance} family needs values of at least 0."
  )
}

relative_variance <- function(cells) ifelse(cells$fit > 0, (cells$se / cells$fit)^2, 0)

intensity_prediction <- function(fit, credible, level) {
  doubt <- relative_variance(credible)
  family <- nmf_family(fit$settings)
  quadratic <- fit$posterior$quadratic
  bound <- function(p) family$quantile(p, credible$fit, doubt, quadratic)
  noise <- credible$fit * (family$linear + quadratic * credible$fit * (1 + doubt))
  variance <- credible$se^2 + noise
  interval_frame(credible$fit, sqrt(variance), bound((1 - level) / 2), bound((1 + level) / 2))
}

intensity_sentence <- function(fit) {
  family <- nmf_family(fit$settings)
  size <- if (isTRUE(family$learnt)) paste(", of size", number_text(1 / fit$posterior$quadratic))
  paste0("The noise is ", family$title, size, ".")
}

# Says so if the residuals of a sample of cells show that the family is the wrong one.
note_misfit <- function(fit) {
  if (!is.null(fit$data$shards)) {
    return(invisible())
  }
  cells <- observed_cells(fit$data, 1e4)
  counts <- all(cells$value >= 0 & cells$value == round(cells$value) & cells$value < 2^53)
  if (identical(fit$settings$variance, "poisson")) {
    note_overdispersed(cells$value, observed_means(fit, cells))
  } else if (is.null(fit$settings$variance) && counts && is.null(fit$settings$sigma)) {
    note_counts(cells$value, observed_means(fit, cells))
  }
}

# Pearson's statistic says little where the mean is small. Its standard error is then about
# sqrt(3 / n), and fitting only lowers it.
note_overdispersed <- function(values, means) {
  ratios <- ((values - means)^2 / means)[means >= 1]
  if (length(ratios) > 0 && mean(ratios) > 1.1 + 4 * sqrt(3 / length(ratios))) {
    note(
      "The counts vary {number_text(mean(ratios))} times as much as Poisson noise allows.",
      "Such overdispersion adds false components. Use {.code family = \"negative_binomial\"}."
    )
  }
}

note_counts <- function(values, means) {
  squares <- (values - means)^2
  high <- means > mean(means)
  if (min(sum(high), sum(!high)) >= 30 && mean(squares[high]) > 3 * mean(squares[!high]) + 0.1) {
    note(
      "The values look like counts: they are whole, and their noise grows with their mean.",
      "Use {.code family = \"poisson\"} or {.code family = \"negative_binomial\"}."
    )
  }
}
