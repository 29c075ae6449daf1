# Certificates for the rule that predict() uses: classifiers, heavy tails and time series.

source(file.path("bench", "tools.R"))

ionosphere <- function() {
  table <- get(utils::data("Ionosphere", package = "mlbench", envir = environment()))
  # The second column is constant.
  data.frame(y = table$Class == "good", data.matrix(table[c(1, 3:34)]))
}
brca <- cached("brca", function() cran_data("dslabs", "brca")$brca)
sets <- list(
  Sonar = classification("sonar", FALSE), Pima = classification("pima", FALSE),
  Ionosphere = ionosphere(), brca = data.frame(y = brca$y == "M", brca$x),
  spam = classification("spam", FALSE)
)
report("95% certificates with a third held out, 20 seeds", Map(function(name, data) {
  bounds <- each_seed(1:20, function() qb_certify(qb_learn(y ~ ., data, holdout = 1 / 3))$bound)
  doubled <- each_seed(1:4, function() qb_certify(qb_learn(y ~ ., data))$mean_rule_bound)
  guess <- min(mean(data$y), mean(!data$y))
  list(
    data = name, "guessing the larger class" = guess, median = median(bounds), most = max(bounds),
    "below guessing" = sum(bounds < guess), "with none held out" = median(doubled)
  )
}, names(sets), sets))

# Five standard normal covariates. A rule's error is the noise plus an independent normal, so its
# true risk has a closed form, and its kurtosis is at most the noise's.
one_run <- function(noise, variance, kurtosis, dependence = NULL) {
  x <- matrix(rnorm(5 * length(noise)), ncol = 5)
  data <- data.frame(y = rowSums(x) / 2 + noise, x)
  fit <- qb_learn(y ~ ., data, "squared", series = !is.null(dependence))
  bound <- qb_certify(fit, kurtosis = kurtosis, dependence = dependence)$bound
  bound / (variance + sum((coef(fit) - c(0, rep(0.5, 5)))^2))
}
autoregression <- function(shocks) tail(c(stats::filter(shocks, 0.9, "recursive")), 20000)
memory <- (1 + 0.81) / (1 - 0.81)
designs <- list(
  "t(5), 2,000 rows" = function() one_run(rt(2000, 5), 5 / 3, 9),
  "AR(0.9), 20,000 rows" = function() one_run(autoregression(rnorm(20200)), 1 / 0.19, 3, memory),
  "AR(0.9) of t(5) shocks, 20,000 rows" = function() {
    one_run(autoregression(rt(20200, 5)), 5 / 3 / 0.19, 3 + 6 / memory, memory)
  }
)
report("The 95% bound over the true squared error, 1,000 runs", Map(function(name, run) {
  ratios <- each_seed(1:1000, run)
  list(
    noise = name, mean = mean(ratios), median = median(ratios), "above 1.4" = sum(ratios > 1.4),
    wrong = sum(ratios < 1)
  )
}, names(designs), designs))
