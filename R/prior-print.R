#' @export
print.qb_prior <- function(x, ...) {
  say_plain(prior_sentences(x))
  invisible(x)
}

prior_sentences <- function(prior) UseMethod("prior_sentences")

#' @export
prior_sentences.qb_prior_normal <- function(prior) {
  if (is.null(prior$sd)) {
    return("A weak normal prior on the coefficients, scaled to the design and the response.")
  }
  some <- !is.null(names(prior$sd)) || !is.null(names(prior$mean))
  c(
    paste0(
      "Independent normal priors, with the mean ", values_text(prior$mean),
      " and the standard deviation ", values_text(prior$sd), "."
    ),
    if (some) "A coefficient that is not named takes the default prior."
  )
}

#' @export
prior_sentences.qb_prior_lowrank <- function(prior) {
  paste0(
    "Normal factors. Each component has a variance of its own, which is inverse gamma",
    parameters_text(prior[c("shape", "rate")]), "."
  )
}

#' @export
prior_sentences.qb_prior_nmf <- function(prior) {
  laws <- nmf_laws(prior)
  law_text <- function(name, law) {
    paste0(chartr("_", " ", name), parameters_text(prior[names(law$check)], names(law$check)))
  }
  c(
    paste0("Non-negative entries, whose law is ", law_text(prior$entries, laws$entries), "."),
    paste0("Each component has a scale, whose law is ", law_text(prior$scales, laws$scales), ".")
  )
}

values_text <- function(values) {
  text <- as.character(signif(values, 3))
  if (!is.null(names(values))) text <- paste(text, "for", names(values))
  toString(text, width = 200)
}

parameters_text <- function(values, names = base::names(values)) {
  text <- vapply(values, function(x) if (is.null(x)) "set by the data" else values_text(x), "")
  if (length(values) > 0) paste0(", with ", paste("its", names, text, collapse = " and "))
}
