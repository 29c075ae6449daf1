#' Non-negative matrix factorisation that finds its own rank
#'
#' Give it a matrix of non-negative values, and it writes each row as a sum of a few non-negative
#' *components*: documents as mixtures of topics, or spectra as mixtures of chemicals. It finds the
#' number of components, the *rank*, and says how uncertain each is. Then read them with
#' [qb_components()] and `plot()`. `vignette("parts")` is a guide.
#'
#' The model is `x = u %*% t(v)` plus noise. Each column of `v` is a component, and each row of `u`
#' holds a row's *loadings*, its amounts of the components. First choose the `family` of noise that
#' suits the values, since the wrong one turns noise into components.
#'
#' | values | `family` | a cell of mean `M` has the variance | time and memory grow with |
#' |---|---|---|---|
#' | measurements | `"gaussian"` | `sigma^2`, by row and column | the stored cells |
#' | words, molecules | `"poisson"` | `M` | the cells that are not 0 |
#' | measurements with outliers | `"student"` | that of a t distribution | all cells |
#' | overdispersed counts | `"negative_binomial"` | `M + M^2 / size` | the cells that are not 0 |
#' | a power spectrogram | `"itakura_saito"` | `M^2` | all cells |
#'
#' *Overdispersed* counts vary more than their mean, as most real counts do; their `size` is
#' learnt. The families that visit
#' all cells refuse over 62 million at the default memory limit. Counts and powers cannot be
#' negative. Counts may be fractions, but not normalised by their row. For counts and powers, the
#' entries of `u` and `v` have gamma priors, whose means follow each row's or column's total and
#' whose shapes are learnt. Under Student's t, [weights()][weights.qb_lowrank] shows the outliers.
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
#' @section The rank:
#' Leave `rank` out at first. The fit then keeps every component that raises the *evidence*: the
#' probability of the data under the model, averaged over the prior, which falls when a component
#' adds more freedom than fit. In real data that is often more components than anyone can read, and
#' more data give more. For a coarser view, compare ranks with [qb_validate()] and give `rank`.
#'
#' The search goes as follows. A Gaussian fit starts with a component for each singular value of `x`
#' that stands out from the noise. Whenever it settles, it tries to merge components or to add some
#' from the residuals, and keeps the change if its estimate of the evidence improves. `"map"` has no
#' such estimate, so there each component must gain more than it could from noise alone. The other
#' families start with one component, and try splitting and dropping under variational Bayes.
#' Counts with under a quarter of Poisson noise, such as averages, are given the precision that they
#' show, up to 100 times Poisson's.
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
#' @section How far to trust the components:
#' Part of one component can often move into another without changing any cell. Of all such
#' answers, `"vb"` takes the *tightest*: the one in which the rows come closest to being pure. Then
#' [confint()][confint.qb_nmf] says how much the data leave open. `"map"` makes no such choice. The
#' Gaussian sampler makes such moves, unless the prior has heavy tails or has learnt exact zeros
#' ([qb_prior_nmf()]). The sampler of counts makes them slowly, so its intervals on factors are too
#' narrow. Both warn if their chains disagree on the factors.
#'
#' @param x A numeric matrix, perhaps with `NA`, any matrix from the Matrix package, or a data
#'   frame. Cells that a sparse matrix does not store are zeros, and only `weights` or a family that
#'   visits all cells makes it dense. Gaussian noise may make some values negative. Or a matrix in
#'   parts, from [qb_shards()]; a matrix of the tm or slam package; or a `SingleCellExperiment` or
#'   `SummarizedExperiment`, of which the assay `counts` or else `logcounts` is taken, with its
#'   samples as rows. Or a formula for a long table, such as `count ~ document + word`: pairs that
#'   the table lacks are zeros. [qb_columns] says what becomes of IDs and constant columns.
#' @param method A string: `"vb"`, `"gibbs"` or `"map"`.
#' @param max_rank A whole number: a ceiling under which the rank is found. `NULL` means 100.
#' @param alpha A positive number: the power on the likelihood. Below 1 it widens the posterior; the
#'   theorem in `vignette("nmf")` needs at most 0.5. `"auto"` chooses it as [qb_complete()] does.
#'   Above 1 it warns unless `sigma` is given, since the model may then fit the noise.
#' @param lambda A positive number that sets the temperature directly, in place of `alpha` and
#'   `sigma`, or `NULL`. The posterior is then `exp(-lambda * sum((x - u %*% t(v))^2))` times the
#'   prior.
#' @param known A non-negative matrix or data frame with a row for each column of `x`, or `NULL`.
#'   Its columns, such as reference signatures, are held fixed in `v`. Rows are matched by name if
#'   both have names. `rank` and `max_rank` count them, so `rank = ncol(known)` learns no others.
#'   A note names those that the data do not use.
#' @param prior A prior made by [qb_prior_nmf()]. Like `sigma`, `lambda`, `noise` and `weights`, it
#'   is for measurements only.
#' @param family A string: the law of the noise, from the table below.
#' @param noise A string: is the noise level `"shared"`, or may it vary between the `"rows"`, the
#'   `"columns"` or `"both"`? `NULL` means `"shared"` if `sigma`, `lambda` or the prior's scale is
#'   given, or for `"map"` at a given `rank`, which is plain least squares, or for Student's t with
#'   `weights`; and otherwise `"both"`.
#' @param weights A non-negative matrix of the same shape as `x`, or `NULL`. Each weight multiplies
#'   its cell's precision, so for known standard errors give `1 / se^2` with `sigma = 1`. A weight
#'   of 0 makes a cell missing. With weights, a sweep takes about `rank / 2` times as long, and a
#'   sparse matrix is made dense.
#' @param batch A vector with a label for each row of counts, matched by name if both have names, or
#'   `NULL`. With a formula, a column of `data` or its name.
#' @param data The data frame for a formula. It may also be given second, without its name.
#' @inheritParams qb_complete
#' @return A list of class `qb_nmf`. See [qb_factors()], [qb_components()],
#'   [confint.qb_nmf()], [qb_project()],
#'   [predict.qb_lowrank()], [summary.qb_lowrank()] and [plot.qb_nmf()].
#' @references Alquier and Guedj (2017). An oracle inequality for quasi-Bayesian non-negative
#'   matrix factorization. *Mathematical Methods of Statistics*. Corrected as arXiv:1601.01345.
#' @examples
#' # Mixtures of three spectra
#' set.seed(1)
#' spectra <- sapply(c(15, 30, 42), function(peak) dnorm(1:60, peak, 4))
#' mixtures <- matrix(rexp(300), 100) %*% t(spectra) + rnorm(6000, sd = 0.01)
#' fit <- qb_nmf(mixtures)
#' summary(fit)
#' plot(fit, type = "components")
#'
#' # With one of the spectra known
#' qb_nmf(mixtures, known = cbind(solvent = spectra[, 1]))
#'
#' # Counts
#' counts <- matrix(rpois(6000, 200 * pmax(mixtures, 0)), 100)
#' qb_nmf(counts, family = "poisson", max_rank = 5)
#' @export
qb_nmf <- function(x, method = c("vb", "gibbs", "map"), ..., max_rank = NULL, rank = NULL,
                   alpha = 1, sigma = NULL, lambda = NULL, known = NULL, prior = qb_prior_nmf(),
                   control = qb_control(),
                   family = c(
                     "gaussian", "poisson", "negative_binomial", "itakura_saito", "student"
                   ),
                   noise = NULL, weights = NULL, batch = NULL, data = NULL) {
  check_no_dots(...)
  call <- verb_call(match.call(), "qb_nmf")
  # A formula's table stands second, as in qb_complete().
  if (is.data.frame(method) && is.null(data)) {
    data <- method
    method <- "vb"
    names(call)[names(call) == "method"] <- "data"
  }
  method <- check_choice(method, "method")
  if (!is.null(lambda) && (!missing(alpha) || !is.null(sigma))) {
    abort("Give {.arg lambda}, or {.arg alpha} with {.arg sigma}, not both.")
  }
  if (is.character(family)) family <- check_choice(family, "family")
  request <- c(
    choose_engine("qb_nmf", 2, family), list(method = method, call = call, is_new = TRUE)
  )
  settings <- nmf_settings(check_ranks(max_rank, rank), alpha, sigma, lambda, prior, noise)
  settings$family <- request$family
  control <- open_run(control)
  given <- list(sigma = sigma, lambda = lambda, noise = noise, weights = weights, batch = batch)
  check_nmf_request(
    request, c(lengths(given) > 0, prior = !identical(prior, qb_prior_nmf())), control
  )
  check_batch_method(method, batch)
  held <- held_matrix(x, data, settings)
  check_orientation(held$x, known, settings)
  batch <- long_batch(batch, data, held)
  data <- nmf_data(held$x, weights, method, settings, control, all_columns = !is.null(known))
  data <- with_batch(with_long_ids(data, held), batch)
  data <- varying_grid(data, settings, known, control)
  fit <- with_groups(fit_factors(
    c(request, list(data = data, settings = settings, known = known_components(known, data))),
    control
  ))
  note_misfit(fit)
  note_unused(fit)
  with_whole_grid(if (chosen(control, "thorough", TRUE)) with_borrowed_holes(fit) else fit)
}

nmf_settings <- function(ranks, alpha, sigma, lambda, prior, noise) {
  settings <- c(ranks, list(
    alpha = check_alpha(alpha),
    sigma = check_optional(sigma, check_positive, "sigma"),
    lambda = check_optional(lambda, check_positive, "lambda"),
    prior = check_made_by(prior, "prior", "qb_prior_nmf")
  ))
  if (!is.null(noise)) settings$noise <- check_choice(noise, "noise", noise_choices)
  warn_high_alpha(settings$alpha, sigma)
  if (!is.null(lambda)) settings$sigma <- sqrt(1 / (2 * settings$lambda))
  settings
}

check_nmf_request <- function(request, asked, control) {
  samples <- request$method == "gibbs"
  check_requests(c(asked, gibbs = samples), engine_of(request), request$family)
  if (!samples && !is.null(control$run$crew) && !isTRUE(engine_of(request)$deals_rows)) {
    abort("Of the methods of Gaussian NMF, only {.val gibbs} runs on a {.arg cluster}.")
  }
}

# Says so if the residuals of a sample of cells show that the family is the wrong one.
note_misfit <- function(fit) {
  if (!on_workers(fit$data) && is.null(fit$settings$sigma)) {
    cells <- observed_cells(fit$data, 1e4)
    law_of(fit)$note_misfit(cells$value, observed_means(fit, cells))
  }
}

known_components <- function(known, data) {
  columns <- data$axes[[2]]
  if (is.null(known)) {
    return(matrix(0, length(columns$used), 0))
  }
  if (is.numeric(known) && is.null(dim(known))) known <- as.matrix(known)
  known <- t(matched_columns(t(dense_values(known, "known")), columns, "known", "row"))
  bad <- which(is.na(known) | known < 0, arr.ind = TRUE)
  if (nrow(bad) > 0) {
    abort(
      "{.arg known} holds {known[bad][1]} at {cell_name(bad[1, ], dimnames(known))}.",
      "Known components must be complete and non-negative."
    )
  }
  empty <- which(colSums(known) == 0)
  if (length(empty) > 0) abort("Column {empty[1]} of {.arg known} is all zeros. Leave it out.")
  names <- colnames(known) %||% character(ncol(known))
  unnamed <- which(names %in% c("", NA))
  `colnames<-`(known, make.unique(replace(names, unnamed, sprintf("known_%d", unnamed))))
}
