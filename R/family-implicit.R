# Clicks. A cell's score aims at 1 if it was clicked, however often, and at 0 if not. It is no
# probability, so there is no law of a new observation.

# What a fit chose: see R/engine-neighbours-model.R.
recipe_sentences <- function(recipe) {
  c(
    if (isTRUE(recipe$popularity > 100)) "They follow popularity, which nothing clearly beat.",
    if (isTRUE(recipe$span < Inf)) paste("They follow a row's last", recipe$span, "clicks or so."),
    if (isTRUE(recipe$trend + recipe$fashion > 0)) {
      paste("They follow each column's trend over", number_text(recipe$trend_span / 86400), "days.")
    }
  )
}

families$implicit <- list(
  family = "implicit", link = "identity",
  law = function() {
    new_law(
      credible = linear_credible, target = function(values) pmin(values, 1),
      subject = function(fit) "A fit of clicks gives scores that rank the columns, and",
      advice = list(chances = NULL),
      sentence = function(fit) {
        paste(
          c(
            "Scores rank the columns, and are not probabilities.",
            recipe_sentences(fit$posterior$neighbours$recipe)
          ),
          collapse = " "
        )
      }
    )
  }
)
