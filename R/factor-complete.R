#' Fill in the missing cells of a matrix or an array
#'
#' Give a matrix with `NA` in its missing cells, or a long table and a formula such as
#' `rating ~ user + item`. Then call [predict()][predict.qb_lowrank] for any cell, with an interval,
#' or [fitted()] for all of them. Nothing needs tuning. [qb_validate()] shows how well it predicts.
#'
#' An array with three or more dimensions, or a formula with three or more IDs, is a *tensor*.
#' [qb_tensor] describes its model, and the arguments that it takes. The rest of this page is about
#' matrices, and `vignette("recommending")` is a tour of them.
#'
#' If rows or columns follow one another in time or space, the fit finds that and uses it, and can
#' forecast: see [qb_order].
#'
#' @section The model:
#' Each row `i` has a few hidden numbers `u[i, ]`, its *factors*, and each column `j` has as many,
#' `v[j, ]`. Cell `(i, j)` is `sum(u[i, ] * v[j, ])`, plus an *offset* (a level of its own) for the
#' row and one for the column, plus noise. Each term of that sum is a *component*, and the *rank* is
#' their number. The fit finds the rank: its prior, [qb_prior_lowrank()], shrinks away the
#' components that the data do not need. The result is a posterior distribution for every cell.
#'
#' *Covariates* are known facts about the rows or the columns, such as a film's genre. They shift
#' the prior mean of the factors and the offset, and those that explain nothing are shrunk away. An
#' ID with covariates and no observations is predicted from them.
#'
#' @section Methods:
#' Start with the default. Each method works in *sweeps*, which update every unknown once.
#' [qb_control()] sets their number, and can save checkpoints or use a cluster.
#'
#' * `"vb"`, variational Bayes, approximates the posterior by one normal distribution for each row
#'   and each column. It is fast and uses no random numbers. By default it stops after 500 sweeps,
#'   or at a `tolerance` of 5e-4. From 50,000 observations it finds the rank by cheaper sweeps, and
#'   ends with exact ones: usually one, or as many as a smaller `tolerance` needs.
#' * `"gibbs"` samples the exact posterior. It is slower, and finds more components when there are
#'   few observations for each unknown. Its chains start from the `"vb"` fit with some spare
#'   components. If every spare one turns out to be needed, sampling starts again with twice as
#'   many components. Unless you give `iterations` or `warmup` in [qb_control()], the chains run 800
#'   sweeps, and double that until every R-hat is at most 1.05 and every effective sample at least
#'   100, up to 6,400. Gaussian fits with 2,000 rows and columns or more, and no `time`, use
#'   *over-relaxed* draws, which cross the posterior in fewer sweeps, and may stop after 200.
#' * `"svb"`, stochastic variational Bayes, gives a good answer early from very many ratings. A
#'   sweep takes the rows in random batches, 4 to 32 of them unless `batch_size` says otherwise, and
#'   updates the columns after each. Its fit, defaults and stopping rule are those of `"vb"`. With
#'   `start`, or with ten times as many columns as rows, it takes all the rows at once. From
#'   50,000 observations only its first sweep is in batches, since cheap sweeps then gain more.
#'
#' @section Families:
#' The `family` says what kind of value a cell holds.
#'
#' * `"gaussian"` suits measurements, and predicts the mean of a rating well.
#' * `"student"` learns how heavy the tails of the noise are, and all but ignores outliers, which
#'   [weights()][weights.qb_lowrank] flags. [sigma()] is then the scale of Student's t, and for
#'   rounded values at least half their step. Values that are mostly the same are refused.
#' * `"binomial"` takes 0 and 1, logical values or two labels, with the logit link. For several
#'   trials give `cbind(successes, failures)` in the formula, or shares with the trials as
#'   `weights`.
#' * `"ordinal"` takes from 2 to 100 levels, as numbers or as an ordered factor, and gives each a
#'   probability. Each column has its own thresholds between the levels, which each row stretches:
#'   some people use the extremes more than others.
#' * `"poisson"` takes counts. The factors and offsets give the logarithm of a cell's mean, so the
#'   offsets alone are the model of independence. It learns how many times Poisson's variance the
#'   counts have (*quasi-Poisson*). From 300 cells on, its `alpha` is `"auto"` unless you give one,
#'   since bursts in real counts would otherwise pass for components.
#' * `"negative_binomial"` takes counts whose spread grows in proportion to their mean, and learns
#'   that proportion.
#' * `"implicit"` takes clicks, plays or purchases, as the next section describes.
#'
#' Only the first lets the noise differ between rows or columns. The families of counts have no
#' sampler. The binomial and ordinal samplers are exact only if `alpha` times each weight is a whole
#' number, and refuse anything else.
#'
#' @section Clicks:
#' Give a formula with no value, `~ user + item`, or counts with `family = "implicit"`, and then
#' call [qb_recommend()]. [qb_clicks] describes the model.
#'
#' @section Input:
#' * IDs may be text, factors or numbers, and are matched by label. A number also matches the text
#'   that was read as it, such as 7 and `"007"`. Numbers that look like measurements are refused.
#' * In a sparse matrix the stored cells are observed, stored zeros too, and the rest are missing.
#' * A cell given twice counts as two observations.
#' * Rows of a long table with a missing value or ID are dropped, with a count.
#' * Columns of a wide data frame that are not numeric are left out, with a note. Under the binomial
#'   and ordinal families, the columns that share the commonest set of labels count as values.
#' * [qb_columns] says what becomes of IDs, constant columns and blank rows in a wide table.
#' * A row or column with neither observations nor covariates is predicted to be like those that
#'   have the fewest observations.
#' * Groups that share few or no rows and columns say little of the cells between them, which get
#'   wide intervals and a warning. See [predict.qb_lowrank()].
#'
#' @param x A numeric matrix or array with `NA` for missing cells, any matrix from the Matrix
#'   package, or a *wide* data frame: one that is laid out as the matrix is.
#' @param formula A formula, `value ~ row_id + column_id`, or `~ row_id + column_id` for clicks. Add
#'   more IDs for a tensor.
#' @param data A *long* data frame, with one row for each observation, or [qb_shards()].
#' @param method A string, `"vb"`, `"gibbs"` or `"svb"`.
#' @param ... Must be empty: later arguments are given by name.
#' @param max_rank A whole number: a ceiling under which the prior picks the rank. With `NULL` the
#'   ceiling rises for as long as the data use every component.
#' @param rank A whole number that fixes the rank, or `NULL` to find it.
#' @param alpha A positive number, or `"auto"`. The likelihood is raised to this power, so 1 is
#'   ordinary Bayes, and 0.5 trusts the data half as much, which widens the intervals and lowers the
#'   rank. `"auto"` holds out a tenth of the cells, lowers `alpha` from 1 for as long as they are
#'   predicted better, and refits on all at the highest `alpha` within 1% of the best;
#'   `plot(fit, type = "path")` shows the search. Above 1 it warns unless `sigma` is given, since
#'   the model may then fit the noise: the rank climbs and the estimate of `sigma` collapses.
#' @param sigma A positive number: the noise's standard deviation. `NULL` estimates it.
#' @param offsets `TRUE` or `FALSE`: give each row and each column an offset?
#' @param row_covariates,col_covariates Data frames that describe the rows or the columns, or
#'   `NULL`. With a formula each has that side's ID column. For a matrix it is matched by row names,
#'   or else by position. Numbers, dates, factors and `NA` are all welcome.
#' @param pattern `TRUE` or `FALSE`: also learn from which cells are observed? Which films a person
#'   chose to rate says something of their taste. `NULL` does so if the observed cells are far from
#'   randomly placed. Either needs at least 16 rows and columns.
#' @param noise A string: is the noise level `"shared"`, or does it vary between the `"rows"`, the
#'   `"columns"` or `"both"`? How much it varies is learnt, but for `"both"` it is kept mild, which
#'   predicts ratings best. `NULL` means `"shared"` if `sigma` is given, `"columns"` if they are
#'   scaled, and otherwise `"both"`. A [tensor][qb_tensor] has other choices.
#' @param scale `TRUE` or `FALSE`: give each column its own centre and scale? `"rows"` does so for
#'   each row. [sigma()] and the components are then in those units. `NULL` follows `start`, and is
#'   `FALSE` if `sigma` or the prior's rate is given. Otherwise it is `TRUE` for a wide data frame.
#'   Other data are scaled if their columns or rows prove to be in different units: their spreads
#'   differ over 10 times (30 in a long table or a sparse matrix), and a trial favours scaling.
#' @param start An earlier fit by `qb_complete()` to start from, or `NULL`. The data may have gained
#'   or lost observations, rows and columns, which are matched by ID or else by position. New
#'   components are sought once the data have grown by a fifth, or if the earlier fit had other
#'   settings, did not converge, or fits the new data badly. `offsets` and `scale` must be the same.
#' @param prior A prior made by [qb_prior_lowrank()].
#' @param control Settings made by [qb_control()].
#' @param family A string: `"gaussian"`, `"student"`, `"binomial"`, `"ordinal"`, `"poisson"`,
#'   `"negative_binomial"` or `"implicit"`.
#' @param weights Numbers, at least 0, or `NULL`. With a formula, a column of `data`, quoted or not,
#'   or a vector. Otherwise a matrix of the size of `x`. Whole weights with a mean of at most 4
#'   count repeats: an observation of weight 3 is three that agree exactly. So do the trials behind
#'   binomial shares, and any weights if `sigma` is given. All others say which observations matter
#'   more, and are divided by their mean.
#' @param time Dates, date-times, durations or seconds, given as `weights` are, or `NULL`.
#'   Small numbers that span under a day could be years or days, and are refused. A row's
#'   observations then share an offset for each minute, ten minutes and day (by UTC) that they fall
#'   in, since people rate in sittings. Predictions use it if `newdata` has the same column. It is
#'   no trend: a later day has an offset of 0, and a wider interval. Only a sampler takes it to a
#'   cluster. For [clicks][qb_clicks] it makes lists follow what is recent.
#' @param ordered The names or numbers of up to two modes whose order matters, such as `"year"` or
#'   `"rows"`. `NULL` finds them, and `FALSE` takes none. See [qb_order].
#' @param covariates A formula of facts about each observation, such as `~ price + offer`, or
#'   `NULL`. See [qb_order].
#' @param bounds Two numbers, such as `c(1, 5)` or `c(0, Inf)`, or `NULL`. Predictions, intervals
#'   and draws are clipped to them, and an observation outside them is an error.
#' @return A list of class `qb_completion`. See [predict.qb_lowrank()], [summary.qb_lowrank()],
#'   [plot.qb_lowrank()], [qb_factors()] and [as_draws.qb_lowrank()]. [qb_recommend()],
#'   [qb_impute()], [qb_project()] and [qb_validate()] put it to work. The fit holds the
#'   observations that it used and their IDs, or the whole of a wide table. A tensor's fit has the
#'   class [qb_tensor].
#' @references Alquier and Ridgway (2020). Concentration of tempered posteriors and of their
#'   variational approximations. *Annals of Statistics* 48(3), 1475-1497. \doi{10.1214/19-AOS1855}
#' @examples
#' # A matrix with holes
#' set.seed(1)
#' heights <- replace(volcano, runif(length(volcano)) < 0.6, NA)
#' fit <- qb_complete(heights)
#' summary(fit)
#' sqrt(mean((fitted(fit) - volcano)^2))
#'
#' # A long table: chicks that were not weighed on every day
#' fit <- qb_complete(weight ~ Chick + Time, ChickWeight)
#' predict(fit, data.frame(Chick = c(8, 44), Time = 21), interval = "prediction")
#'
#' # Levels: lawyers' ratings of judges, to the nearest point
#' fit <- qb_complete(round(USJudgeRatings[-1]), family = "ordinal")
#' round(predict(fit, cbind(1:2, 1), type = "probability"), 2)
#'
#' # When more data come, start from the fit that you have
#' early <- qb_complete(weight ~ Chick + Time, ChickWeight[-(1:12), ])
#' update(early, data = ChickWeight, start = early)
#' @export
qb_complete <- function(x, ...) {
  place <- match("formula", ...names())
  if (!is.na(place)) UseMethod("qb_complete", check_formula(...elt(place)))
  if (missing(x)) abort("{.arg x} is missing. Give a matrix or a formula as the first argument.")
  UseMethod("qb_complete")
}

#' @rdname qb_complete
#' @export
qb_complete.default <- function(x, method = c("vb", "gibbs", "svb"), ..., max_rank = NULL,
                                rank = NULL, alpha = 1, sigma = NULL, offsets = TRUE,
                                row_covariates = NULL, col_covariates = NULL, pattern = NULL,
                                noise = NULL, scale = NULL, start = NULL,
                                prior = qb_prior_lowrank(), control = qb_control(),
                                family = "gaussian", weights = NULL, bounds = NULL,
                                ordered = NULL) {
  if (is.data.frame(x) && inherits(method, "formula")) {
    abort("Give the formula first: {.code qb_complete(rating ~ user + item, data)}.")
  }
  check_no_dots(...)
  method <- check_choice(method, "method")
  if (stats::is.ts(x) && !is.matrix(x)) dim(x) <- c(length(x), 1)
  given <- c(mget(completion_arguments), list(
    family = family, alpha = if (!missing(alpha)) alpha, weights = weights,
    modes = max(2, length(dim(x))), wide = is.data.frame(x), call = match.call()
  ))
  complete_cells(given, function(settings, engine, control) {
    (if (is_tensor(x)) tensor_cells else matrix_cells)(x, settings$family, weights)
  })
}

#' @rdname qb_complete
#' @export
qb_complete.formula <- function(formula, data, method = c("vb", "gibbs", "svb"), ...,
                                max_rank = NULL, rank = NULL, alpha = 1, sigma = NULL,
                                offsets = TRUE, row_covariates = NULL, col_covariates = NULL,
                                pattern = NULL, noise = NULL, scale = NULL, start = NULL,
                                prior = qb_prior_lowrank(), control = qb_control(),
                                family = "gaussian", weights = NULL, time = NULL, bounds = NULL,
                                ordered = NULL, covariates = NULL) {
  check_no_dots(...)
  if (missing(data)) abort("{.arg data} is missing. A formula needs a data frame.")
  method <- check_choice(method, "method")
  extras <- Filter(Negate(is.null), list(weights = substitute(weights), time = substitute(time)))
  given <- c(mget(completion_arguments), extras, list(
    family = formula_family(formula, if (!missing(family)) family),
    alpha = if (!missing(alpha)) alpha, modes = length(formula_columns(formula)), wide = FALSE,
    shards = inherits(data, "qb_shards"), call = match.call()
  ))
  frame <- parent.frame()
  complete_cells(given, function(settings, engine, control) {
    reading <- list(
      extras = extras, frame = frame, family = settings$family,
      covariates = covariates, merges_repeats = isTRUE(engine$merges_repeats)
    )
    table_cells(formula, data, method, settings, control, reading)
  })
}
