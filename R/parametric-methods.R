#' Choosing a method
#' @name qb_methods
NULL
