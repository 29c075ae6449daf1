entry_laws$truncated_gaussian <- local({
  log_mass <- function(prior) log(pi) / 2 + stats::pnorm(sqrt(2) * prior$location, log.p = TRUE)
  list(
    check = list(location = function(x) check_number(x, "location", min = -20, max = 20)),
    log_density = function(x, prior) -(x - prior$location)^2 - log_mass(prior),
    square = function(prior) {
      a <- prior$location
      a^2 + 1 / 2 + a * exp(-a^2 - log_mass(prior)) / 2
    }
  )
})
