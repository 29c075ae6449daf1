# What a fit keeps of a user's model: no more than it takes to evaluate it again.

# The values of the model's functions at `x`, or NULL if they fail. They may draw random numbers.
user_values <- function(model, x) {
  names <- c("log_lik", if (!is.null(model$gradient)) "gradient")
  evaluate <- function(name) as.double(user_function(model, name)(x))
  tryCatch(
    with_own_seed(1, suppressWarnings(lapply(names, evaluate))),
    error = function(error) NULL
  )
}

# A variable that is reached only through a computed name is not kept, and the fit would be wrong.
check_detachable <- function(model, start) {
  if (!identical(user_values(detached_value(model), start), user_values(model, start))) {
    abort(
      "{.arg log_lik} or {.arg gradient} uses a variable that its code does not name.",
      "A fit keeps only those that are named. Name it, or pass it in {.arg data}."
    )
  }
}

kept_model <- function(model, start, fit) {
  if (is.data.frame(model$data) || is.list(model$data) && !is.object(model$data)) {
    # Draws from the prior reach branches of the code that the posterior's seldom do.
    prior <- model_prior(fit)
    points <- with_own_seed(fit$seed, rbind(
      start, parameter_draws(fit$posterior, 4)$draws,
      t(prior$mean + prior$sd * matrix(stats::rnorm(4 * length(start)), length(start)))
    ))
    model$data <- used_data(model, asplit(unname(points), 1))
  }
  detached_value(model)
}

# Code may take a column by its place or in a loop, so one that it does not name is dropped only if
# no value at the `points` changes. If others are counted from it, it stays as a blank.
used_data <- function(model, points) {
  points <- lapply(points, as.double)
  values <- lapply(points, user_values, model = model)
  serves <- function(data) {
    trial <- replace(model, "data", list(data))
    changes <- function(k) !identical(user_values(trial, points[[k]]), values[[k]])
    is.na(Position(changes, seq_along(points)))
  }
  data <- model$data
  if (is.data.frame(data)) data <- Find(serves, list(`row.names<-`(data, NULL))) %||% data
  labels <- names(data) %||% character(length(data))
  unnamed <- which(!labels %in% code_words(c(model$log_lik, model$gradient)))
  for (k in rev(unnamed)) {
    blank <- data
    blank[[k]] <- rep(NA, NROW(data[[k]]))
    if (!is.null(names(blank))) names(blank)[k] <- paste0("unused_", k)
    shorter <- data
    shorter[[k]] <- NULL
    if (serves(blank)) data <- if (serves(shorter)) shorter else blank
  }
  data
}

# Every name and string in some functions' code, and in that of the helpers that they name.
code_words <- function(functions) {
  words <- character()
  seen <- list()
  while (length(functions) > 0) {
    f <- functions[[1]]
    functions <- functions[-1]
    if (is.primitive(f) || belongs_to_package(environment(f))) next
    if (any(vapply(seen, identical, NA, f))) next
    seen <- c(seen, f)
    found <- words_in(body(f))
    words <- union(words, found)
    functions <- c(functions, unlist(lapply(found, get0, environment(f), mode = "function")))
  }
  words
}

words_in <- function(code) {
  if (is.call(code)) {
    return(unique(unlist(lapply(as.list(code), words_in))))
  }
  if (is.name(code) || is.character(code)) setdiff(as.character(code), c("", NA))
}
