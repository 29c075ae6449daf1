#' The chance that each variable matters
#'
#' A variable's *inclusion probability* is the share of the models drawn by [qb_sparse()] that hold
#' it. Near 1, the data need the variable. Near 0, they give no sign of it. The fit learns what
#' share of the variables matter. Where most of a few do, as in the example, it expects the same of
#' the rest, and one that the data say little about stays near 0.5.
#'
#' Variables that are nearly copies of each other share their probability, so a cut at 0.5 can miss
#' them all. [summary()][summary.qb_sparse] therefore also lists sets of correlated variables, of
#' which at least one matters.
#'
#' For counts that [qb_nmf()] fitted with only `known` components, it is the chance that each row
#' has each component.
#'
#' @param fit A fit made by [qb_sparse()], or such a one by [qb_nmf()] or [qb_project()].
#' @return A named vector of probabilities, one for each variable; or a matrix with a row for each
#'   row and a column for each component.
#' @examples
#' sort(qb_inclusion(qb_sparse(Fertility ~ ., swiss)))
#' @export
qb_inclusion <- function(fit) {
  if (inherits(fit, factor_classes)) {
    return(known_inclusion(check_factored(fit)))
  }
  included <- included_variables(check_sparse_fit(check_fit(fit, "qb_sparse", "qb_sparse()")))
  stats::setNames(Matrix::rowMeans(included), fit$variables)
}

# The row of the draws that has each used column's first feature.
first_features <- function(posterior) cumsum(posterior$terms) - posterior$terms + 1L

# Ones in a sparse matrix, with a row for each variable and a column for each draw.
included_variables <- function(fit) {
  posterior <- fit$posterior
  draws <- posterior$draws
  variable <- fit$variable[posterior$used]
  leads <- first_features(posterior)[!duplicated(variable)]
  owner <- unique(variable)[match(draws@i + 1L, leads)]
  draw <- rep(seq_len(ncol(draws)), diff(draws@p))
  Matrix::sparseMatrix(
    owner[!is.na(owner)], draw[!is.na(owner)],
    x = 1, dims = c(length(fit$variables), ncol(draws))
  )
}

# Each set grows from the likeliest variable left, by whichever one covers the most further draws.
variable_sets <- function(fit, level) {
  included <- Matrix::t(included_variables(fit))
  inclusion <- Matrix::colMeans(included)
  free <- inclusion > 0
  sets <- list()
  # However many variables share a sure signal, nearly every draw holds one of them.
  drawn <- Matrix::colSums(included[evenly(nrow(included), 5), , drop = FALSE]) > 0
  for (leader in intersect(order(-inclusion), which(inclusion >= 0.02 | drawn))) {
    if (!free[leader]) next
    set <- grown_set(fit, included, leader, which(free), level)
    if (set$probability < level) next
    free[set$members] <- FALSE
    sets[[length(sets) + 1]] <- set
  }
  table <- data.frame(
    probability = vapply(sets, `[[`, 0, "probability"),
    correlation = vapply(sets, `[[`, 0, "correlation")
  )
  table$variables <- lapply(sets, function(set) fit$variables[set$members])
  table
}

grown_set <- function(fit, included, leader, candidates, level) {
  members <- leader
  missed <- included[, leader] == 0
  candidates <- setdiff(candidates, leader)
  closeness <- rep(1, length(candidates))
  least <- 1
  while (1 - mean(missed) < level && length(candidates) > 0) {
    closeness <- pmin(closeness, variable_correlations(fit, members[length(members)], candidates))
    candidates <- candidates[closeness >= 0.5]
    closeness <- closeness[closeness >= 0.5]
    gains <- Matrix::colSums(included[missed, candidates, drop = FALSE])
    if (!any(gains > 0) || sum(missed) - sum(gains) > (1 - level) * length(missed) + 1) break
    best <- which.max(gains)
    least <- min(least, closeness[best])
    members <- c(members, candidates[best])
    missed <- missed & included[, candidates[best]] == 0
    candidates <- candidates[-best]
    closeness <- closeness[-best]
  }
  list(members = members, probability = 1 - mean(missed), correlation = least)
}

# The largest absolute correlation between a column of `variable` and one of each of the `others`.
variable_correlations <- function(fit, variable, others) {
  posterior <- fit$posterior
  owner <- fit$variable[posterior$used]
  own <- owner == variable
  theirs <- owner %in% others
  factors <- inverse_scales(posterior)
  centred <- t((t(as.matrix(fit$x[, own, drop = FALSE])) - posterior$centres[own]) * factors[own])
  products <- as.matrix(Matrix::crossprod(fit$x[, theirs, drop = FALSE], centred))
  largest <- matrixStats::rowMaxs(abs(products)) * factors[theirs] / fit$nobs
  unname(vapply(split(largest, factor(owner[theirs], others)), max, 0))
}
