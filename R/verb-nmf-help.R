#' The input, methods and search of a non-negative factorisation
#'
#' Read this page when the default call of [qb_nmf()] does not do what you want, or before you rely
#' on single entries of its components. `vignette("methods")` has the formulas.
#'
#' @section Input:
#' Besides matrices, data frames and formulas, `x` may be
#' * a matrix in parts, from [qb_shards()];
#' * a matrix of the tm or slam package; or
#' * a `SingleCellExperiment` or `SummarizedExperiment`, of which the assay `counts` or else
#'   `logcounts` is taken, with its samples as rows.
#'
#' Gaussian noise may make some values negative. [qb_columns] says what becomes of IDs and constant
#' columns.
#'
#' A sparse matrix stays sparse, except under `weights`, Student's t or Itakura-Saito noise. Those
#' visit all cells, and refuse over 62 million at the default memory limit. With `weights` a sweep,
#' which updates every unknown once, takes about `rank / 2` times as long.
#'
#' @section Methods:
#' * `"vb"`, variational Bayes, approximates the posterior by one in which every entry of `u` and
#'   `v` is independent. Start with it.
#' * `"gibbs"` samples the posterior at the rank that the variational fit finds, starting from that
#'   fit, for 1,000 sweeps a chain by default. Noise levels, the size and the priors of counts stay
#'   as that fit learnt them. Itakura-Saito, Student's t and batches have no sampler, and the
#'   negative binomial's visits all cells.
#' * `"map"` finds the posterior's mode. It is the fastest, and has no intervals.
#'
#' `"vb"` and `"map"` neither use nor change R's random numbers, and run at most 2,000 sweeps. Their
#' tolerance is 2e-3 for the Gaussian, and otherwise 1e-4, or more for over 20,000 cells.
#'
#' For counts and powers, the entries of `u` and `v` have gamma priors, whose means follow each
#' row's or column's total and whose shapes are learnt. `alpha = "auto"` searches as
#' [a completion][qb_completion] does. Above 1, `alpha` gives a warning unless `sigma` is given,
#' since the model may then fit the noise.
#'
#' @section The rank:
#' The fit keeps every component that raises the *evidence*: the probability of the data under the
#' model, averaged over the prior, which falls when a component adds more freedom than fit.
#'
#' A Gaussian fit starts with a component for each singular value of `x` that stands out from the
#' noise. Whenever it settles, it tries to merge components or to add some from the residuals, and
#' keeps the change if its estimate of the evidence improves. `"map"` has no such estimate, so there
#' each component must gain more than it could from noise alone. The other families start with one
#' component, and try splitting and dropping under variational Bayes.
#' Counts with under a quarter of Poisson noise, such as averages, are given the precision that they
#' show, up to 100 times Poisson's.
#'
#' @section Holes:
#' In a table of at most 100 rows or columns, some measurements are held out to see how well the
#' components predict its holes. If they do poorly, as is usual for columns in mixed units, then
#' [qb_impute()] predicts the holes, and a note says so.
#'
#' @section Uneven Gaussian noise:
#' With one noise level, the noisiest rows and columns would each pass for a component. So a few
#' variational fits first learn a level for each, and keep them if they raise the evidence. Even
#' data take about twice as long for it, and uneven data longer; `noise = "shared"` skips this.
#' If an uneven matrix has holes, or at most 100 rows or columns, a tenth of its cells are also held
#' out, and the rank stops where they are no longer predicted well. [sigma()] gives the level of a
#' typical row and column.
#'
#' The default `noise` is `"shared"` if `sigma`, `lambda` or the prior's scale is given; for `"map"`
#' at a given `rank`, which is plain least squares; and for Student's t with `weights`. Otherwise it
#' is `"both"`.
#'
#' @section How far to trust the components:
#' Part of one component can often move into another without changing any cell. Of all such
#' answers, `"vb"` takes the *tightest*: the one in which the rows come closest to being pure. Then
#' [confint()][confint.qb_nmf] says how much the data leave open. `"map"` makes no such choice. The
#' Gaussian sampler makes such moves, unless the prior has heavy tails or has learnt exact zeros
#' ([qb_prior_nmf()]). The sampler of counts starts from the tightest answer, and samples its
#' prior's shapes too. Both warn if their chains disagree on the factors.
#'
#' @name qb_nmf_details
NULL

#' Known components and batches in a non-negative factorisation
#'
#' If you know some components beforehand, such as reference spectra or the *signatures* that causes
#' of cancer leave in a tumour's mutations, give them to [qb_nmf()] as the columns of `known`. They
#' are held fixed in `v`, and others are learnt beside them unless `rank` is `ncol(known)`. A note
#' names those that the data do not use. `vignette("parts")` has worked examples.
#'
#' The rows of `known` are matched to the columns of `x`, and `batch` to its rows, by name if both
#' have names.
#'
#' @section Which known components a row has:
#' To attribute counts to a catalogue, such as a tumour's mutations to signatures, give
#' `known = catalogue, rank = ncol(catalogue)`. Each loading is then either exactly 0 or log-normal,
#' and [qb_inclusion()] gives the chance that it is not 0. The rows teach each other how common a
#' component is, but one that a single row has is still found. `"vb"` ends here with 500 sweeps of a
#' sampler, by a fixed seed. It does so up to 1e8 rows times columns times components.
#'
#' @section Batches:
#' If rows of counts come from several runs or protocols, give each row's as `batch`. Each batch
#' then multiplies each column's means by a factor of its own, which is learnt with the components
#' and is 1 on average. `u %*% t(v)` is the data without their batch effects, and `fitted()` has
#' them. A kind of row that only one batch has is hard to tell from that batch's factors.
#'
#' @name qb_signatures
#' @examples
#' # Only the first of ten rows has the third component
#' set.seed(1)
#' catalogue <- sapply(c(a = 8, b = 15, c = 22), function(peak) dnorm(1:30, peak, 3))
#' amounts <- cbind(rlnorm(10, 6), rlnorm(10, 6), c(200, rep(0, 9)))
#' counts <- matrix(rpois(300, amounts %*% t(catalogue)), 10)
#' fit <- qb_nmf(counts, family = "poisson", known = catalogue, rank = 3)
#' round(head(qb_inclusion(fit), 3), 2)
NULL
