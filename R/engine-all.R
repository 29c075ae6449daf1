# The engines that fit factor models, and what each supports.
#
# An engine is a function that returns its description, so that it can name functions of later
# files. docs/architecture.md lists the parts. A fit's `engine` is its name here.

engines <- list()

engine_of <- function(fit) engines[[fit$engine]]()

factor_rank <- function(fit) length(fit$components$strength)

# The `engine` of a `verb` for so many `modes`, by name, and the `family` as a fit stores it.
choose_engine <- function(verb, modes, family) {
  object <- if (!is.character(family)) check_family(family)
  serves <- function(engine) {
    engine$verb == verb && engine$takes_tensors == (modes > 2) && is.null(
      engine$unordered %||% engine$variant_of
    )
  }
  serving <- Filter(serves, lapply(engines, function(describe) describe()))
  for (key in names(serving)) {
    entry <- engine_family(serving[[key]], object$family %||% family, object$link)
    if (!is.null(entry)) {
      return(list(engine = key, family = entry[c("family", "link")]))
    }
  }
  entries <- families[unlist(pluck(serving, "families"))]
  offered <- unlist(pluck(entries, "family")) # nolint: object_usage_linter.
  abort(
    "{.arg family} must be one of {.val {offered}}{if (modes > 2) ' for a tensor' else ''}.",
    if (!is.null(object)) "It is {object$family} with the {object$link} link."
  )
}

# A non-negative model has its own link, whichever was given.
engine_family <- function(engine, name, link) {
  if (isTRUE(engine$nonnegative)) link <- NULL
  Find(function(entry) {
    identical(tolower(name), entry$family) && (link %||% entry$link) == entry$link
  }, families[engine$families])
}

# What a call may ask for, in the words of a refusal.
request_words <- c(
  svb = 'method = "svb"', gibbs = 'method = "gibbs"', sigma = "a given sigma", lambda = "lambda",
  noise = "a noise that is not shared", scale = "scale = TRUE", weights = "weights", time = "time",
  covariates = "covariates", pattern = "pattern = TRUE", start = "start", bounds = "bounds",
  rate = "a prior's rate", prior = "a given prior", cluster = "a cluster", shards = "qb_shards()",
  batch = "batch"
)

# Of these the family's law must agree too, unless the engine `lends` them to it.
law_requests <- c("gibbs", "sigma", "noise", "scale", "batch")

# `asked` says which of the `request_words` the call asks for.
check_requests <- function(asked, engine, family) {
  asked <- names(which(asked))
  beyond <- setdiff(asked, engine$takes)
  if (length(beyond) > 0) {
    abort("{engine$subject} does not take {request_words[[beyond[1]]]}.", engine$advice)
  }
  beyond <- setdiff(intersect(asked, law_requests), c(family_law(family)$takes, engine$lends))
  if (length(beyond) > 0) {
    abort(
      "{engine$subject} of the {family$family} family does not take {request_words[[beyond[1]]]}.",
      "Leave it out."
    )
  }
}

# What a verb may ask of a fit, and what to use where it cannot.
ability_advice <- c(
  project = "Fit it again with the new data.",
  recommend = "Use {.fn predict}, and sort its values.",
  similar = "Compare the rows of {.fn qb_factors}.",
  impute = "Its scores rank the columns: use {.fn qb_recommend}.",
  read_parts = "Use {.fn qb_factors}, and {.fn predict} for intervals on its cells."
)

# The fit, if its engine has the `ability`. `what` is plain text.
check_able <- function(fit, ability, what) {
  fit <- check_factored(fit)
  if (!is_able(fit, ability)) {
    abort("{engine_of(fit)$subject} does not support {what}.", ability_advice[[ability]])
  }
  fit
}

is_able <- function(fit, ability) ability %in% engine_of(fit)$can

# For a variance of standardised data. The small rate lets exact data be fitted almost exactly.
noise_prior <- list(shape = 1, rate = 1e-6)

noise_choices <- c("shared", "rows", "columns", "both")
