# One less the AUC: the 0-1 loss of the order of a pair, one from each class.

losses$auc <- share_loss(
  "zero_one",
  of_pairs = TRUE, convex_start = "hinge", is_direction = TRUE, unit = "independent pair",
  tails = "hoeffding", claim = "misranks at most %s of new pairs, one from each class",
  baseline = function(positive) 0.5, count = function(y) min(sum(y > 0), sum(y < 0)),
  threshold = function(scores, y) best_threshold(scores, y),
  check_classes = function(positive) check_pairs_memory(positive),
  design = function(x, y, rows, quantile) {
    pairs <- class_pairs(rows[y[rows] > 0], rows[y[rows] < 0])
    c(list(x = x, loss = core_loss("zero_one")), pairs)
  }
)

# Each shift matches every row of the smaller class to a different row of the larger. The mean loss
# is thus an average of means of independent terms, which is what a certificate needs.
class_pairs <- function(positive, negative) {
  sizes <- range(length(positive), length(negative))
  shifts <- if (sizes[1] > 0) evenly(sizes[2], shift_count(sizes))
  few <- rep(seq_len(sizes[1]), length(shifts))
  many <- (few + rep(shifts, each = sizes[1])) %% sizes[2] + 1
  swapped <- length(positive) > length(negative)
  list(
    plus = positive[if (swapped) many else few], minus = negative[if (swapped) few else many],
    response = rep(1, length(few))
  )
}

shift_count <- function(sizes) min(sizes[2], ceiling(20 * sizes[2] / max(sizes[1], 1)))

check_pairs_memory <- function(positive) {
  sizes <- as.double(range(sum(positive), sum(!positive)))
  check_memory(12 * sizes[1] * shift_count(sizes), "Pairing the classes", "Use fewer rows")
}

best_threshold <- function(scores, y) {
  levels <- sort(unique(c(scores)))
  # Raising the threshold past a row fixes a negative, and spoils a positive.
  errors <- cumsum(c(0, rowsum(y, match(scores, levels))))
  c(-Inf, (levels[-1] + levels[-length(levels)]) / 2, Inf)[which.min(errors)]
}
