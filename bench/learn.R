# Classifiers and their certificates.

source(file.path("bench", "tools.R"))

errors <- each_seed(1:20, function() {
  mean(predict(qb_learn(type ~ ., MASS::Pima.tr), MASS::Pima.te) != MASS::Pima.te$type)
})
report(
  "Pima, 0-1 loss, 20 seeds",
  list(list(mean = mean(errors), least = min(errors), most = max(errors)))
)

spam <- classification("spam", standardise = FALSE)
runs <- each_seed(1:10, function() {
  train <- sample(nrow(spam), 0.8 * nrow(spam))
  fit <- qb_learn(y ~ ., spam[train, ])
  scores <- predict(fit, spam[-train, ], interval = "credible")
  margins <- ifelse(spam$y[-train], 1, -1) * scores$fit / scores$se
  c(
    certificate = qb_certify(fit)$bound, randomised = mean(pnorm(-margins)),
    mean = mean(margins < 0)
  )
})
report("Spam, 10 splits: certificate and test errors", lapply(rownames(runs), function(name) {
  list(
    figure = name, mean = mean(runs[name, ]), least = min(runs[name, ]), most = max(runs[name, ])
  )
}))

# Classes N(-shift, I) and N(shift, I), for which a rule's risk has a closed form.
one_certificate <- function(n, d, signal) {
  shift <- rep(signal / sqrt(d), d)
  y <- sample(c(-1, 1), n, TRUE)
  fit <- qb_learn(y ~ ., data.frame(y, outer(y, shift) + rnorm(n * d)))
  draws <- unclass(posterior::as_draws_matrix(posterior::as_draws(fit)))
  size <- sqrt(rowSums(draws[, -1]^2))
  margins <- drop(draws[, -1] %*% shift) + outer(draws[, 1], c(-1, 1))
  bounds <- sapply(
    c("maurer", "catoni", "mcallester"), function(method) qb_certify(fit, 0.95, method)$bound
  )
  c(risk = mean(pnorm(-margins / size)), bounds)
}
designs <- data.frame(
  n = c(300L, 1000L, 200L, 40L, 60L), d = c(5L, 10L, 5L, 80L, 90L), signal = c(1, 2, 0, 0, 4)
)
report("Certificates against the true risk, 100 data sets each", Map(function(n, d, signal) {
  runs <- each_seed(1:100, function() one_certificate(n, d, signal))
  list(
    rows = n, columns = d, signal = signal, "true risk" = mean(runs[1, ]),
    certificate = mean(runs[2, ]),
    "wrong, by any method" = sum(apply(runs[-1, ], 2, min) < runs[1, ])
  )
}, designs$n, designs$d, designs$signal))

report("The AUC loss, 20 columns", lapply(c(10000L, 100000L), function(n) {
  set.seed(1)
  data <- data.frame(matrix(rnorm(n * 20), n))
  data$y <- rowSums(data) / 3 + rnorm(n) > 1
  run <- function() qb_learn(y ~ ., data, "auc")
  list(rows = n, "MB added" = added_memory(run), seconds = race(run, runs = 1))
}))
