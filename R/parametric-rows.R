# A tall matrix that is kept as `by * x %*% root`, since writing it out takes longer than a fit.
# `squares` are the rows' squared lengths before `by`.

lazy_rows <- function(x, root, control) {
  root <- root[seq_len(ncol(x)), , drop = FALSE]
  design <- list(
    x = x, centres = double(ncol(x)), response = double(nrow(x)), loss = core_loss("gaussian")
  )
  squares <- cpp_predictor_moments(design, list(mean = design$centres, root = root), control)[, 2]
  list(design = design, root = root, control = control, by = 1, squares = squares)
}

rows_times <- function(rows, by) replace(rows, "by", list(rows$by * by))

written_rows <- function(rows) (rows$design$x * rows$by) %*% rows$root

summed_rows <- function(rows, groups) rowsum(rows$design$x * rows$by, groups) %*% rows$root

# crossprod() of them. The core takes a square root, so the rest of `root` is applied afterwards.
rows_gram <- function(rows) {
  axes <- qr.Q(qr(t(rows$root), LAPACK = TRUE))
  design <- c(rows$design, list(
    weights = rep_len(rows$by^2, length(rows$squares)), recode = rows$root %*% axes,
    recode_rows = TRUE
  ))
  axes %*% tcrossprod(cpp_design_hessian(design, rows$control), axes)
}
