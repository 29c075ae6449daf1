# The losses of rules and aggregates, found by name. Each one's own file adds it here, and sorts
# after this one. docs/architecture.md lists what an entry holds.

losses <- list()

loss_of <- function(x) losses[[x$settings$loss]]

# Is its risk a share of mistakes, between 0 and 1?
is_share <- function(loss) losses[[loss]]$is_share

new_loss <- function(core, ...) {
  utils::modifyList(list(
    is_share = FALSE, of_classes = FALSE, of_pairs = FALSE, has_quantile = FALSE,
    needs_holdout = FALSE, has_oracle_bound = FALSE, unit = "row", tails = "hoeffding",
    kurtosis = "loss has a mean square of at most %s times its squared mean",
    vote = identity, threshold = function(scores, y) 0, check_classes = function(positive) NULL,
    slope = function(values, y) 2 * (values - y),
    best_constant = function(y, quantile) mean(y), count = length,
    design = function(x, y, rows, quantile) {
      list(x = x[rows, , drop = FALSE], response = y[rows], loss = core_loss(core, quantile))
    }
  ), list(...))
}

# The loss of a classifier. Its certificate counts mistakes.
share_loss <- function(core, ...) {
  utils::modifyList(new_loss(
    core, is_share = TRUE, rate = "doubled", tails = "binomial",
    claim = "is wrong on at most %s of new cases",
    baseline = function(positive) min(positive, 1 - positive),
    of_values = function(values, y, quantile) (values > 0.5) != y
  ), list(...))
}
