#' @section Options:
#' * `quasibayes.threads`: the default number of threads, 2 unless set.
#' * `quasibayes.memory_limit`: the most bytes that a fit's working tables, or any one result, may
#'   take; 4e9 unless set. A larger request is refused at once.
#' @keywords internal
#' @useDynLib quasibayes, .registration = TRUE
#' @importFrom Rcpp sourceCpp
#' @importFrom RcppParallel RcppParallelLibs
#' @importFrom stats coef confint fitted formula model.frame model.matrix nobs predict residuals
#' @importFrom stats sigma simulate vcov
"_PACKAGE"

`%||%` <- function(x, y) if (is.null(x)) y else x
