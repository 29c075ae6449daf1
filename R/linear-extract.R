#' The data behind a linear fit
#'
#' Use these to get back what a fit was made from: its formula, rows, coded columns, weights or
#' family. They work as they do on a [stats::glm()], which is what other packages expect.
#'
#' A fit keeps only the rows and columns that it used, and the constants and functions that its
#' formula names. So it has nothing of a row that a missing value, `subset` or a weight of 0 left
#' out, apart from the row's name under [stats::na.exclude()]. A row of weight 0 keeps its place in
#' `fitted()` and `residuals()`, as `NA`; give it to `predict()` as `newdata`.
#'
#' @section How the columns are read:
#' The rules of [qb_columns] hold, and in a formula these too:
#' * Labels lose the spaces round them, and a row with a blank one is dropped.
#' * `.` leaves out empty columns and IDs. It refuses text that differs in every row. A column that
#'   the formula names is used.
#' * A factor with one level is left out.
#'
#' @param x,formula,object A fit made by [qb_glm()] or [qb_learn()].
#' @param data A data frame to code as the training rows were, or `NULL` for those rows. Rows with a
#'   missing value are dropped, as in fitting.
#' @param type A string: `"prior"` for the weights that the fit was given, or `"working"` for those
#'   of iteratively reweighted least squares, at the fit's coefficients.
#' @param ... Ignored, since callers pass arguments that the fit already holds, such as `xlev`.
#' @return The formula; the model frame; the model matrix; each row's weight, which for a
#'   binomial response includes its number of trials; or the family.
#' @examples
#' fit <- qb_glm(mpg ~ wt + factor(cyl), mtcars)
#' model.matrix(fit, data = mtcars[1:2, ])
#' @export
formula.qb_linear <- function(x, ...) stats::formula(x$terms)

#' @rdname formula.qb_linear
#' @export
model.frame.qb_linear <- function(formula, data = NULL, ...) {
  if (is.null(data)) {
    return(check_fit(formula)$frame)
  }
  frame <- new_frame(check_fit(formula), data, formula$terms, "data")
  note_new_levels(attr(frame, "unseen"), "is dropped")
  stats::na.omit(structure(frame, unseen = NULL))
}

#' @rdname formula.qb_linear
#' @export
model.matrix.qb_linear <- function(object, data = NULL, ...) {
  object <- check_fit(object)
  x <- new_rows(object, data)$x
  complete <- stats::complete.cases(x)
  kept <- attributes(x)[intersect(c("assign", "contrasts"), names(attributes(x)))]
  do.call(structure, c(list(x[complete, , drop = FALSE]), kept))
}

#' @rdname formula.qb_linear
#' @importFrom stats family
#' @export
family.qb_glm <- function(object, ...) `$<-`(check_fit(object)$settings$family, "learnt", NULL)
