#' Glossary
#'
#' The terms that the package's pages and messages use.
#'
#' \describe{
#'   \item{Certificate}{A bound on a classifier's true risk that is computed from its training data,
#'     and holds with a stated confidence. See [qb_certify()].}
#'   \item{Component}{A column of `u` with the matching column of `v`. Its *strength* is the root
#'     mean square that it adds to a cell.}
#'   \item{Credible interval}{A range that holds an unknown with a stated posterior probability. A
#'     *prediction interval* holds a new observation, noise included.}
#'   \item{ESS}{The effective sample size: how many independent draws a sampler's draws are worth.}
#'   \item{MAP}{The posterior's mode. It is a point, with no intervals.}
#'   \item{Objective}{What an optimiser lowers: minus the evidence lower bound for variational
#'     Bayes, and minus the log posterior for MAP, each up to a constant.}
#'   \item{Oracle inequality}{A bound that compares an estimator with the best of a class, as if the
#'     rank or the best candidate were known. See [qb_bound()].}
#'   \item{Overdispersion}{Counts that vary more than their mean, which Poisson noise cannot.}
#'   \item{Pareto k}{How heavy the tail of some importance ratios is. Above 0.7, or 0.5 without a
#'     full covariance, an approximation misses part of the posterior. The ratios' *efficiency*, the
#'     effective draws for each draw, overrules k: above 95% a fit passes, and below 2% it fails.
#'     See [summary.qb_parametric()].}
#'   \item{Quasi-posterior}{`exp(-lambda * loss) * prior`, for a loss that need not be a
#'     likelihood.}
#'   \item{Rank}{The number of components that stand out from the noise. See [qb_rank()].}
#'   \item{R-hat}{The spread between a sampler's chains against that within them. Fits warn at 1.1.}
#'   \item{Risk}{An expected loss or divergence on new data. See [qb_renyi()].}
#'   \item{Sweep}{One update of every unknown.}
#'   \item{Temperature}{The weight on the data: `alpha` on a log likelihood, or `lambda` on a loss.
#'     A lower one gives a wider posterior.}
#'   \item{Tempered posterior}{`likelihood^alpha * prior`.}
#'   \item{Variational Bayes (VB)}{The member of a simple family that is closest to the posterior. A
#'     *mean-field* family treats blocks of unknowns as independent. *Stochastic* VB finds it from
#'     random batches of the data, or noisy gradients.}
#' }
#' @name quasibayes-glossary
#' @aliases glossary
NULL
