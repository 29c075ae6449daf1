#' Read the components of a non-negative factorisation
#'
#' Call it after [qb_nmf()] to put names to the components. It lists the columns that *mark* each
#' component, such as a topic's typical words, and the component that *leads* each row, which is the
#' one with the largest share of it.
#'
#' A column marks a component if it has a large weight there and a smaller one in the data as a
#' whole. With `p` its share of the component and `q` its share of all the fitted values, columns
#' are ordered by `p * log(p / q)`. So a word that every topic uses, or a gene that every cell
#' expresses, marks none.
#'
#' When all rows share a large *baseline*, as logged gene expression does, the component that
#' carries it would lead every row. The labels then first subtract from each component's loadings
#' (its amounts in the rows) their lower quartile, which three rows in four have in common. Rows are
#' told apart by the rest.
#'
#' Components go by number. If some were `known`, they go by name, as a factor.
#'
#' @param fit A fit made by [qb_nmf()] or [qb_project()].
#' @param top A whole number: how many columns to list for each component.
#' @param ... Must be empty.
#' @param baseline `TRUE` or `FALSE`: set the common baseline aside in `rows` and `proportions`?
#'   `NULL` does so for the labels alone, if one component would lead nine rows in ten.
#' @return A list of:
#' * `features`, a data frame of `component`, `column` (its name, or else its index), its `weight`
#'   in `v`, and its `lift`, which is `p / q`;
#' * `rows`, a data frame of `row`, its leading `component` and that component's `share`. Both are
#'   `NA` for a row with no loadings. Rows with no observations are left out;
#' * `proportions`, a matrix with each component's share of each of those rows, which
#'   `plot(fit, type = "proportions")` draws;
#' * `baseline`, the baseline's share of all the fitted values;
#' * `unused`, the names of the `known` components that the data do not use: those with under 0.1%
#'   of all the fitted values and under 5% of every row's;
#' * `batches`, for a fit with `batch`: a matrix with each column's factor in each batch.
#' @examples
#' fit <- qb_nmf(USJudgeRatings, rank = 2)
#' read <- qb_components(fit, top = 3)
#' read$features
#' head(read$rows)
#' @export
qb_components <- function(fit, top = 10, ..., baseline = NULL) {
  check_no_dots(...)
  fit <- check_able(fit, "read_parts", "qb_components()")
  top <- check_count(top, "top")
  baseline <- check_optional(baseline, check_flag, "baseline")
  shares <- row_proportions(fit, isTRUE(baseline))
  labelling <- shares
  if (is.null(baseline) && is_led_by_baseline(fit, shares)) {
    note("One component leads nearly every row, so {.field rows} sets their common baseline aside.")
    labelling <- row_proportions(fit, TRUE)
  }
  leading <- replace(max.col(labelling, "first"), rowSums(labelling) == 0, NA)
  # A row that is all baseline keeps its plain label.
  plain <- is.null(baseline) & is.na(leading) & rowSums(shares) > 0
  leading[plain] <- max.col(shares, "first")[plain]
  rows <- data.frame(
    row = used_labels(fit$data$axes[[1]]), component = component_labels(fit, leading),
    share = shares[cbind(seq_along(leading), leading)]
  )
  read <- list(
    features = top_features(fit, top), rows = rows, proportions = shares,
    baseline = baseline_share(fit), unused = unused_components(fit)
  )
  read$batches <- batch_table(fit)
  read
}

# Known components mean what they say, even if one leads everywhere.
is_led_by_baseline <- function(fit, shares) {
  ncol(shares) > 1 && nrow(shares) >= 10 && all(startsWith(component_names(fit), "component_")) &&
    max(tabulate(max.col(shares, "first"))) > 0.9 * nrow(shares) && baseline_share(fit) > 0.25
}

batch_table <- function(fit) {
  factors <- batch_factors(fit)
  if (!is.null(factors)) {
    `dimnames<-`(t(factors), list(used_labels(fit$data$axes[[2]]), levels(fit$data$batch)))
  }
}

# What each component adds to each row's total.
row_amounts <- function(fit) {
  factors <- fit$components$factors
  factors$u * rep(colSums(factors$v), each = nrow(factors$u))
}

above_baseline <- function(amounts) {
  common <- vapply(asplit(amounts, 2), stats::quantile, 0, 0.25)
  pmax(amounts - rep(common, each = nrow(amounts)), 0)
}

baseline_share <- function(fit) {
  amounts <- row_amounts(fit)
  shares_of(sum(amounts - above_baseline(amounts)), sum(amounts))
}

row_proportions <- function(fit, baseline) {
  amounts <- row_amounts(fit)
  if (baseline) amounts <- above_baseline(amounts)
  labels <- list(used_labels(fit$data$axes[[1]]), component_names(fit))
  `dimnames<-`(shares_of(amounts, rowSums(amounts)), labels)
}

top_features <- function(fit, top) {
  v <- fit$components$factors$v
  whole <- drop(v %*% colSums(fit$components$factors$u))
  within <- shares_of(v, rep(colSums(v), each = nrow(v)))
  lift <- shares_of(within, shares_of(whole, sum(whole)))
  # Rounding leaves a lone component's columns in the order of their weights.
  marks <- round(ifelse(within > 0, within * log(lift), 0), 12)
  places <- order(col(v), -marks, -v)[row(v) <= top]
  data.frame(
    component = component_labels(fit, col(v)[places]),
    column = used_labels(fit$data$axes[[2]])[row(v)[places]],
    weight = v[places], lift = lift[places]
  )
}

unused_components <- function(fit) {
  if (!any(fit$components$known)) {
    return(character())
  }
  amounts <- row_amounts(fit)
  # The prior alone decides a row that has next to nothing.
  totals <- pmax(rowSums(amounts), mean(rowSums(amounts)) / 1000)
  idle <- colSums(amounts) < 1e-3 * sum(amounts) & colSums(amounts > 0.05 * totals) == 0
  component_names(fit)[idle & fit$components$known]
}

note_unused <- function(fit) {
  unused <- unused_components(fit)
  if (length(unused) > 0) {
    note(
      "The data do not use {length(unused)} of the known components: {.val {unused}}.",
      "They stay in the fit, with loadings near 0. {.fn qb_components} lists them."
    )
  }
}

# What an NMF adds to its summary.
with_reading <- function(summary, fit) {
  if (!is.null(fit$data$axes[[2]]$labels) && summary$rank > 0) {
    features <- top_features(fit, 3)
    summary$components$top <- unname(
      vapply(split(features$column, features$component), toString, "")
    )
  }
  uneven <- vapply(fit$posterior$modes, function(side) any(side$weights != 1), NA)
  summary$uneven <- c("rows", "columns")[uneven]
  summary$batches <- if (!is.null(fit$data$batch)) {
    list(count = nlevels(fit$data$batch), spread = 1 / sqrt(fit$posterior$batch_shape))
  }
  summary$sharpness <- fit$posterior$sharpness
  summary$open <- is_open(fit$posterior)
  summary$borrowed <- !is.null(fit$posterior$borrowed)
  c(summary, list(baseline = baseline_share(fit), unused = unused_components(fit)))
}

# Templates, filled in from the summary `x`.
reading_sentences <- function(x) {
  c(
    if (is.null(x$settings$rank) && x$rank > 1 && !is.null(x$baseline)) {
      paste(
        "That counts all that the data can tell apart, which may be more than you can read. For",
        "fewer, compare ranks with qb_validate(fit, ranks = ) and give `rank`."
      )
    },
    if (isTRUE(x$baseline > 0.5) && x$rank > 1) {
      paste(
        "A baseline common to the rows is {round(100 * x$baseline)}% of the fit.",
        "qb_components(fit, baseline = TRUE) sets it aside."
      )
    },
    if (isTRUE(x$open)) "The data leave the components partly open: confint() shows how far.",
    if (isTRUE(x$borrowed)) "The components predict holes poorly, so qb_impute() does that.",
    if (!is.null(x$batches)) {
      "The {x$batches$count} batches scale each column by about {round(100 * x$batches$spread)}%."
    },
    if (!is.null(x$sharpness)) {
      "The counts have so little noise that each weighs {number_text(x$sharpness)} times as much."
    },
    if (length(x$unused) > 0) "The data do not use the known components {x$unused}."
  )
}
