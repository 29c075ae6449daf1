# The losses that count a classifier's mistakes. The hinge is fitted in their place.

losses$zero_one <- share_loss(
  "zero_one",
  of_classes = TRUE, vote = function(values) values > 0.5,
  # It is not convex, and no scale changes it, so its mode is only a direction.
  convex_start = "hinge", is_direction = TRUE,
  lambda = function(risks, n, sigma) sqrt(8 * n * log(max(length(risks), 2)))
)

losses$hinge <- share_loss("hinge")
