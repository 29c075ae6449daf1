#' How tables are read
#'
#' Every function that takes a table reads its columns by these rules. Where a column could be two
#' things, the function stops and shows a value.
#'
#' @section Holes and blank rows:
#' A *hole* is `NA`, blank text, or a code that an SPSS file declares missing. The text `"NA"` is a
#' label like any other, except among numbers, where it is a hole.
#'
#' A *blank row* has only holes, and no ID or row name. It is no record, so it is not fitted, filled
#' or counted. In a time series it is a gap, and is filled. So is a row of a matrix given to
#' [qb_complete()] or [qb_nmf()], and a row that covariates describe.
#'
#' @section Numbers and dates that were read as text:
#' Text or a factor such as `"1,374.7"`, `"4,5"`, `"$12"`, `"68%"`, `"(12)"` or `"<0.5"` is an
#' error, and so are numbers with a mark for gaps such as `"n/a"`. Dates as text are an error too,
#' unless the function would have left dates out. Convert the column, or read the file again with
#' `dec =` or `na.strings =`.
#'
#' Postcodes, codes such as `"1a"`, classes such as `"18-24"`, ordered factors, and factors that you
#' made of numbers are labels. So is a factor with a few repeated levels that you put in another
#' order than the alphabet's. To have any other text taken as labels, mark it with [I()]:
#' `table$dose <- I(table$dose)`.
#'
#' @section IDs:
#' A column of whole numbers is an ID if
#' * its name is or ends in the word "id", as `ID`, `patient_id` and `userId` do;
#' * it is the first and has no header, as when [write.csv()] saves the row numbers;
#' * it has a name such as `subject`, `record` or `No`, and distinct values that are in order or
#'   leave no number out; or
#' * it counts up by 1 for 20 rows or more, or for 5 if it is the first and starts at 1. Years are
#'   excepted, as are names of one letter and those such as `day`, `age` and `dose`.
#'
#' An ID is not fitted as a measurement, and a note says so. It names the rows of a matrix model and
#' is matched to an ID among their covariates. [qb_impute()] gives it back as it came. In covariates
#' and in a table to impute, an ID that repeats is taken as labels, or as groups. To have such a
#' column fitted as a measurement, mark it with [I()].
#'
#' @section Constant columns:
#' A constant column changes nothing that is found for the others. [qb_impute()] fills it with its
#' value. [qb_complete()] and [qb_nmf()] set it aside, give it factors of 0, and predict it by its
#' value. For that it needs five values or more and, if it has holes, must be mostly observed and
#' agree for longer than the ties in the other columns could explain.
#'
#' No column is set aside in a long table, in [qb_shards()], in a completion of levels or of
#' clicks, or in an NMF with `known` components. Nor is a column of zeros in an NMF of counts, where
#' it may only be rare.
#'
#' @name qb_columns
#' @examples
#' table <- read.csv(text = "id,region,age\n11,NA,30\n12,EU,\n15,EU,55\n,,", na.strings = "")
#' qb_impute(table)
#'
#' try(qb_impute(data.frame(price = c("$12", "$9.50", NA), size = c(3, 2, 4))))
NULL
