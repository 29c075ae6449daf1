#' Choosing a method for a regression, a rule or a model of your own
#'
#' Start with the default `method` of [qb_glm()], [qb_learn()] or [qb_model()], and call
#' [summary()][summary.qb_parametric]. If that calls the approximation poor, refit with a sampler.
#' To compare models by [qb_evidence()], use `"ep"` or `"smc"`. Every method aims at the same
#' posterior.
#'
#' | `method` | gives | for | use it when |
#' |---|---|---|---|
#' | `"vb"` | a Gaussian | regressions, rules | you want an answer at once |
#' | `"ep"` | a Gaussian | regressions, rules | you want better spreads, or the evidence |
#' | `"svb"` | a Gaussian | regressions, models | the rows are very many, or the model is yours |
#' | `"mcmc"` | draws | regressions, models | you want the exact posterior of a smooth model |
#' | `"smc"` | draws | all three | the loss has steps, or the posterior has several modes |
#'
#' @section Variational Bayes:
#' `"vb"` finds the Gaussian that is closest to the posterior in Kullback-Leibler divergence. Its
#' means are good, and its intervals tend to be a little narrow. It uses no random numbers, and is
#' exact for a Gaussian response with known noise. Where [qb_glm()] estimates that noise, its
#' intervals and draws are Student's t, and as in [stats::lm()] a standard deviation is that t's
#' scale. A *sweep* is one pass over the data. For a regression it runs at most 500, to a tolerance
#' of 1e-5.
#'
#' `"svb"`, stochastic variational Bayes, finds the same Gaussian from noisy gradients. A regression
#' of over 8,000 rows is read in minibatches of 1,000. It starts from the mode, and is
#' preconditioned by the curvature there. With `d` parameters it averages rounds of `100 + 4 * d`
#' steps, at most 2,000 of them, until every mean has a standard error below `tolerance` (0.03)
#' standard deviations. `qb_control(projected = )` runs the theorem's own algorithm in its place.
#' Both hold an unknown noise at its variational estimate.
#'
#' @section Expectation propagation:
#' `"ep"` replaces each row's likelihood by a Gaussian factor, chosen so that swapping the true one
#' back in would leave the posterior's mean and variance unchanged. It uses no random numbers, and
#' runs at most 200 sweeps, to a tolerance of 1e-6. An unknown noise and a family's parameters are
#' integrated out by quadrature, with one such fit at each node. Beyond two of them the nodes lie
#' along one at a time, which is rough for an ordinal response with many rare levels.
#'
#' Where several rows cut the posterior off at the same place, as those of a rare covariate do, the
#' factors narrow it too much. A last step corrects the mean, the spread and the evidence for that.
#'
#' Unlike variational Bayes it need not converge. On the 0-1 loss it often does not, if the columns
#' are few or `lambda` is above the number of rows. It then warns, and keeps the closest sweep.
#'
#' @section Hamiltonian Monte Carlo:
#' `"mcmc"` runs Markov chains that follow the gradient, started and preconditioned from a
#' variational fit. By default each runs 1,000 sweeps, or up to 4,000 if they have not mixed by
#' then.
#'
#' @section Sequential Monte Carlo:
#' `"smc"` needs only the values of the loss. It draws *particles* from the prior and raises the
#' temperature in stages, at each of which it weighs, resamples and moves them. Every stage is
#' itself a tempered posterior. A second pass starts from an approximation to the last, and gives
#' the draws and a more precise evidence.
#'
#' In [qb_control()], `chains` is the number of independent runs, and `iterations` the particles in
#' each: 2,000, or 1,000 for [qb_model()], and at least 40 for each parameter. Four times as many
#' halve the error. The spread between the runs gives the `mcse` column of `summary()`, and the `se`
#' of the evidence. The loss is evaluated some 200,000 times or more, so this is the slowest method,
#' and suits up to about a hundred parameters and ten thousand rows.
#'
#' The fit's `tempering` is a data frame with a row for each stage, which `plot(fit, "tempering")`
#' draws:
#' * `alpha` or `lambda`: the temperature.
#' * `log_evidence` and its `se`: what [qb_evidence()] would give at that temperature.
#' * `loss`: the posterior mean of the loss, or of minus the log likelihood. An unknown Gaussian
#'   noise is integrated out first.
#' * `kl`: the Kullback-Leibler divergence of that posterior from the prior.
#'
#' @references Minka (2001). Expectation propagation for approximate Bayesian inference.
#'   *Uncertainty in Artificial Intelligence* 17.
#'
#'   Dau and Chopin (2022). Waste-free sequential Monte Carlo. *Journal of the Royal Statistical
#'   Society B* 84.
#' @examples
#' set.seed(1)
#' fit <- qb_glm(am ~ wt, mtcars, binomial(), "smc")
#' summary(fit)
#' plot(fit, "tempering")
#' rbind(smc = coef(fit), ep = coef(update(fit, method = "ep")))
#' @name qb_methods
NULL
