# Finding a family, and asking things of it.
#
# Every fit has a `settings$family`, whose `family` and `link` name an entry of `families`. That
# keeps this package's code out of saved fits. Each family's own file adds its entry, and sorts
# after this one. docs/architecture.md lists what an entry holds.

families <- list()

# Those that have a likelihood in the core, as a regression needs.
core_families <- function() Filter(function(entry) !is.null(entry[["core"]]), families)

check_family <- function(family) {
  if (is.character(family) && length(family) == 1) family <- named_family(family) %||% family
  if (is.function(family)) family <- as_input_error(family())
  if (!inherits(family, "family") || is.null(find_family(family)[["core"]])) {
    abort(
      "{.arg family} must be one of these, with the link in brackets: {family_list()}.",
      "Give its name as a string, or as {.fn glm} takes it: {.code binomial(\"probit\")}."
    )
  }
  standard <- family_object(find_family(family))
  points <- c(0.25, 0.5, 2)
  if (!isTRUE(all.equal(as_input_error(family$linkinv(points)), standard$linkinv(points)))) {
    abort("The link of {.arg family} is named {.val {family$link}}, but is another function.")
  }
  standard
}

family_list <- function() {
  names <- vapply(core_families(), function(entry) sprintf("%s (%s)", entry$family, entry$link), "")
  toString(sort(names))
}

# The first entry of that name has its usual link.
named_family <- function(name) {
  entry <- Find(function(entry) identical(tolower(entry$family), tolower(name)), core_families())
  if (!is.null(entry)) family_object(entry)
}

# The closures of stats' families hold the frame that they were called from, so a user's own object
# is never kept, and ours is made from a frame that holds nothing.
family_object <- function(entry) {
  make <- entry$make
  if (!is.null(make)) {
    environment(make) <- baseenv()
    return(do.call(make, list(entry$link), envir = baseenv()))
  }
  link <- stats::make.link(entry$link)[c("linkfun", "linkinv", "mu.eta", "valideta")]
  structure(c(entry[c("family", "link")], link), class = "family")
}

find_family <- function(family) {
  Find(function(entry) identical(entry[c("family", "link")], family[c("family", "link")]), families)
}

family_of <- function(fit) find_family(fit$settings$family)

# A part that not every family has. `purpose` is plain text.
ask <- function(entry, part, purpose) {
  entry[[part]] %||% abort("The {entry$family} family has no {purpose}.")
}

core_likelihood <- function(family) {
  list(name = find_family(family)$core, parameters = family$learnt$parameters %||% list())
}

# A family's parameters by name, for each of the `drawn`, or else at the centre of the posterior.
family_parameters <- function(fit, drawn = NULL) {
  if (is.null(fit$posterior$nuisance)) {
    return(Filter(Negate(is.null), list(sigma = if (is.null(drawn)) fit$sigma else drawn$sigma)))
  }
  nuisance <- unname(drawn$nuisance %||% t(fit$posterior$nuisance$mean))
  family_of(fit)$natural(nuisance, fit$settings$family$learnt)
}

# The same with the shape of `eta`, which has a column for each draw.
parameters_for <- function(eta, fit, drawn) {
  lapply(family_parameters(fit, drawn), rep, each = nrow(eta))
}

parameter_sentence <- function(fit) {
  values <- unlist(utils::modifyList(family_parameters(fit), as.list(c(sigma = fit$sigma))))
  if (!is.null(fit$posterior$nuisance)) {
    values <- toString(paste(names(values), "=", signif(values, 3)))
    paste0("The ", fit$settings$family$family, " family has ", values, ".")
  }
}

# What several families share.

core_loss <- function(name, level = 0.5) {
  list(name = name, parameters = list(level = level), nuisance = double())
}

# `check(valid, wanted)` refuses the first of the response's values that is not valid.
code_counts <- function(y, check) {
  check(y >= 0, "at least 0")
  list(y = y)
}

# A constant added to the offset only moves the centre.
typical_log_mean <- function(y, offset, weights, ...) {
  total <- sum(weights * y) + 0.5 * min(1, y[y > 0])
  list(centre = log(total / sum(weights * exp(offset - max(offset)))) - max(offset), spread = 1)
}

# For a predictor on the scale of `values`. A rare level may lie far out in their range.
typical_values <- function(values, intercept, control) {
  values <- describe(values, control)
  spread <- positive_scale(if (intercept) values$sd, values$rms)
  list(
    centre = values$mean, spread = spread, jump = max(spread, (values$highest - values$lowest) / 5)
  )
}

# The divergences of a family with a few outcomes. `log_chances(eta, par)` has one for each.
finite_divergences <- function(log_chances) {
  list(
    log_affinity = function(eta, truth, par, alpha) {
      term <- function(fit, true) alpha * fit + (1 - alpha) * true
      Reduce(log_sum, Map(term, log_chances(eta, par), log_chances(truth, par)))
    },
    kl = function(eta, truth, par) {
      term <- function(fit, true) exp(fit) * (fit - true)
      Reduce(`+`, Map(term, log_chances(eta, par), log_chances(truth, par)))
    }
  )
}

log_sum <- function(a, b) pmax(a, b) + log1p(exp(-abs(a - b)))

# y log(y / mu), which is 0 at y = 0.
log_ratio_term <- function(y, mu) ifelse(y > 0, y * log(y / mu), 0)
