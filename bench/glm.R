# Logistic regression with the prior N(0, 2.5^2), beside rstanarm and glm().
# Its parts are "small" and "large".

source(file.path("bench", "tools.R"))

ours <- function(data, method = "vb", seed = 1, ...) {
  prior <- qb_prior_normal(sd = 2.5)
  silently(
    qb_glm(y ~ ., data, binomial(), method, prior = prior, control = qb_control(seed = seed, ...))
  )
}

# The covariates are centred, so rstanarm's prior on its centred intercept is the same as ours.
stan <- function(data, ...) {
  prior <- rstanarm::normal(0, 2.5)
  silently(rstanarm::stan_glm(
    y ~ ., binomial(), data,
    prior = prior, prior_intercept = prior, refresh = 0, seed = 1, ...
  ))
}

describe_draws <- function(draws) {
  measures <- c("mean", "sd", "mcse_mean", "ess_bulk")
  lapply(
    do.call(posterior::summarise_draws, c(list(posterior::as_draws_array(draws)), measures))[-1],
    as.double
  )
}

worst_error <- function(mean, reference, sd = reference$sd) max(abs(mean - reference$mean) / sd)

variational_row <- function(name, data, nuts) {
  vb <- ours(data)
  sd <- sqrt(diag(vcov(vb)))
  seconds <- race(
    ours = function() for (run in 1:10) ours(data),
    peer = function() stan(data, algorithm = "fullrank")
  ) / c(10, 1)
  stochastic_error <- function(...) {
    max(
      abs(sapply(1:10, function(seed, ...) coef(ours(data, "svb", seed, ...)), ...) - coef(vb)) / sd
    )
  }
  list(
    data = name, "worst mean error" = worst_error(coef(vb), nuts),
    "sd ratio" = median(sd / nuts$sd),
    seconds = seconds[[1]], "fullrank's" = seconds[[2]],
    "times faster" = seconds[[2]] / seconds[[1]],
    "svb against vb" = stochastic_error(), "in batches of 128" = stochastic_error(batch_size = 128)
  )
}

sampler_row <- function(name, data, nuts) {
  seconds <- race(
    ours = function() fit <<- ours(data, "mcmc"),
    peer = function() peer <<- stan(data, cores = threads),
    runs = 3
  )
  draws <- describe_draws(posterior::as_draws(fit))
  rates <- c(min(draws$ess_bulk), min(describe_draws(as.array(peer))$ess_bulk)) / seconds
  list(
    data = name,
    "worst z" = worst_error(draws$mean, nuts, sqrt(draws$mcse_mean^2 + nuts$mcse_mean^2)),
    seconds = seconds[[1]], "least ESS / s" = rates[[1]], "NUTS's" = rates[[2]],
    ratio = rates[[1]] / rates[[2]]
  )
}

if (wanted("small")) {
  names <- c("pima", "sonar", "spam")
  sets <- lapply(names, classification)
  references <- Map(function(name, data) {
    cached(paste0("nuts-", name), function() {
      describe_draws(as.array(stan(data, iter = 6000, warmup = 1000, cores = threads)))
    })
  }, names, sets)
  report("Variational Bayes", Map(variational_row, names, sets, references))
  report("The sampler", Map(sampler_row, names, sets, references))
}

if (wanted("large")) {
  set.seed(1)
  big <- as.data.frame(matrix(rnorm(1e6 * 50), ncol = 50))
  big$y <- runif(1e6) < plogis(as.matrix(big) %*% rnorm(50, sd = 0.2))[, 1]
  entrants <- list(quasibayes = function() ours(big), glm = function() glm(y ~ ., binomial(), big))
  megabytes <- sapply(entrants, added_memory)
  seconds <- do.call(race, c(entrants, runs = 2))
  report("1,000,000 x 50", list(data.frame(
    method = names(entrants), "MB added" = megabytes, seconds = seconds,
    "times faster" = seconds[["glm"]] / seconds, check.names = FALSE
  )))
}
