# From the arguments of qb_complete() to a request for its engine.

completion_arguments <- c(
  "method", "max_rank", "rank", "sigma", "offsets", "row_covariates", "col_covariates", "pattern",
  "noise", "scale", "start", "prior", "control", "bounds", "ordered"
)

# `given` has the call's arguments. `read(settings, engine, control)` reads the data, which comes
# after every refusal that does not need them.
complete_cells <- function(given, read) {
  request <- choose_engine("qb_complete", given$modes, given$family)
  engine <- engine_of(request)
  check_requests(completion_requests(given), engine, request$family)
  started <- inherits(given$start, factor_classes) && is.null(given[["scale"]])
  if (started) given$scale <- scale_argument(check_factored(given$start)$settings)
  settings <- completion_settings(given, request$family, engine)
  request[c("method", "call")] <- list(given$method, verb_call(given$call, "qb_complete"))
  request$start <- check_start(given$start, settings, request$engine)
  control <- open_run(given$control)
  data <- with_found_levels(read(settings, engine, control))
  if (!engine$takes_tensors) {
    data <- described_cells(data, given$row_covariates, given$col_covariates)
  }
  if (!isTRUE(engine$merges_repeats)) data <- with_counted_weights(data, settings, control)
  cools <- is.null(given$alpha) && !on_workers(data) &&
    family_law(request$family)$finds_alpha(data$count)
  if (cools) settings$alpha <- "auto"
  complete_varying(data, settings, engine, function(data) {
    request[c("data", "settings")] <- list(data, with_mode_settings(settings, data, given))
    request <- with_found_scale(with_click_engine(request, control), given, control)
    fit_factors(with_found_order(request, given, control), control)
  })
}

completion_requests <- function(given) {
  has <- function(...) any(lengths(given[c(...)]) > 0)
  c(
    svb = given$method == "svb", gibbs = given$method == "gibbs", sigma = has("sigma"),
    noise = !identical(given$noise %||% "shared", "shared"),
    scale = !isFALSE(given[["scale"]] %||% FALSE), weights = has("weights"), time = has("time"),
    covariates = has("row_covariates", "col_covariates"), pattern = isTRUE(given$pattern),
    start = has("start"), bounds = has("bounds"), shards = isTRUE(given$shards),
    rate = !is.null(check_made_by(given$prior, "prior", "qb_prior_lowrank")$rate),
    cluster = !is.null(check_made_by(given$control, "control", "qb_control")$cluster)
  )
}

# What would repeat a fit's scaling.
scale_argument <- function(settings) {
  if (identical(settings$scaled_mode, 1L)) "rows" else settings$scale
}

completion_settings <- function(given, family, engine) {
  law <- family_law(family)
  # A given sigma or rate is in the data's units, which scaling would change.
  has_units <- !is.null(given$sigma) || !is.null(given$prior$rate)
  scale <- given[["scale"]] %||% (isTRUE(given$wide) && !has_units && "scale" %in% law$takes)
  if (!is.character(scale)) check_flag(scale, "scale")
  if (!isFALSE(scale) && has_units) {
    abort("With {.code scale = TRUE}, leave out {.arg sigma} and the prior's rate.")
  }
  alpha <- check_alpha(given$alpha %||% engine$defaults$alpha %||% 1)
  warn_high_alpha(alpha, given$sigma)
  settings <- c(check_ranks(given$max_rank, given$rank), list(
    alpha = alpha, sigma = check_optional(given$sigma, check_positive, "sigma"),
    offsets = check_flag(given$offsets, "offsets"),
    pattern = check_optional(given$pattern, check_flag, "pattern"),
    scale = !isFALSE(scale), prior = given$prior, family = family
  ))
  settings$bounds <- check_optional(given$bounds, check_bounds)
  if (!engine$takes_tensors) check_optional(given$noise, check_choice, "noise", noise_choices)
  replace(settings, names(engine$fixed), engine$fixed)
}

# The settings that name modes: which one is scaled, and whose lines have their own noise.
with_mode_settings <- function(settings, data, given) {
  if (settings$scale) settings$scaled_mode <- scaled_mode(given[["scale"]], data)
  even <- !is.null(given$sigma) || !"noise" %in% family_law(settings$family)$takes
  if (length(data$axes) > 2) {
    settings$noise <- uneven_modes(
      given$noise %||% if (even) "shared" else "slices", names(data$axes)
    )
    return(replace(settings, "free_noise", any(given$noise %in% names(data$axes))))
  }
  scaled <- c("rows", "columns")[settings$scaled_mode]
  replace(settings, "noise", given$noise %||% if (even) "shared" else c(scaled, "both")[1])
}

# A formula with no value lists clicks.
formula_family <- function(formula, family) {
  if (length(formula) == 3) {
    return(family %||% "gaussian")
  }
  if (!identical(family %||% "implicit", "implicit")) { # family: the formula's form implies it
    abort("A formula with no value lists clicks. Name the value: {.code rating ~ user + item}.")
  }
  "implicit"
}

described_cells <- function(data, row_covariates, col_covariates) {
  data$axes <- list(
    with_covariates(data$axes[[1]], row_covariates, data$columns[1], "row_covariates"),
    with_covariates(data$axes[[2]], col_covariates, data$columns[2], "col_covariates")
  )
  data
}
