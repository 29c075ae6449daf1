# The families beyond the Gaussian, the binomial and the Poisson.
source(file.path("bench", "tools.R"))

# The largest distance of each method's means from the peer's estimates, in its standard errors.
agreement <- function(name, peer, fit) {
  errors <- sqrt(diag(vcov(peer)))[names(coef(peer))]
  distance <- function(method) {
    max(abs(coef(silently(fit(method, qb_control(seed = 1))))[names(errors)] - coef(peer)) / errors)
  }
  c(list(data = name), sapply(c("vb", "svb", "mcmc"), distance))
}

absence <- Days ~ Eth + Sex + Age + Lrn
satisfaction <- Sat ~ Infl + Type + Cont
timber <- Volume ~ log(Girth) + log(Height)
tenants <- MASS::housing[rep(seq_len(72), MASS::housing$Freq), ]
report("Distance from maximum likelihood", list(
  agreement("quine", MASS::glm.nb(absence, MASS::quine), function(method, control) {
    qb_glm(absence, MASS::quine, "negative_binomial", method, control = control)
  }),
  agreement("housing", MASS::polr(satisfaction, tenants, Hess = TRUE), function(method, control) {
    qb_glm(satisfaction, tenants, "ordinal", method, control = control)
  }),
  agreement("trees", glm(timber, Gamma("log"), trees), function(method, control) {
    qb_glm(timber, trees, Gamma("log"), method, control = control)
  })
))

phones <- as.data.frame(MASS::phones)
report("The slope of MASS::phones", list(list(
  student = coef(qb_glm(calls ~ year, phones, "student"))[[2]],
  `least squares` = coef(lm(calls ~ year, phones))[[2]]
)))

set.seed(1)
big <- as.data.frame(matrix(rnorm(1e6 * 20), ncol = 20))
big$y <- rnbinom(1e6, size = 2, mu = exp(1 + as.matrix(big) %*% rnorm(20, sd = 0.15)))
seconds <- race(
  quasibayes = function() qb_glm(y ~ ., big, "negative_binomial"),
  glm.nb = function() MASS::glm.nb(y ~ ., big),
  runs = 3
)
seconds[["times faster"]] <- seconds[[2]] / seconds[[1]]
report("Negative binomial, 1,000,000 x 20: seconds", list(as.list(seconds)))
