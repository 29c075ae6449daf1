# Clicks. A cell's score aims at 1 if it was clicked, however often, and at 0 if not. It is no
# probability, so there is no law of a new observation.

families$implicit <- list(
  family = "implicit", link = "identity",
  law = function() {
    new_law(
      credible = linear_credible, target = function(values) pmin(values, 1),
      subject = function(fit) "A fit of clicks gives scores that rank the columns, and",
      advice = list(chances = NULL),
      sentence = function(fit) {
        paste(
          "A cell's score is near 1 for what the row is sure to click, and near 0 for most else.",
          "Scores rank the columns, and are not probabilities."
        )
      }
    )
  }
)
