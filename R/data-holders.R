# What people hold their matrices in, for NMF. None of those packages is imported: an object of one
# can exist only where it is installed.
#
# Each reader returns the matrix `x`, and for a long table its `axes` and its `formula`.

held_matrix <- function(x, data, settings, arg = "x") {
  if (inherits(x, "formula")) {
    return(long_matrix(x, data, settings))
  }
  if (!is.null(data)) {
    abort("{.arg data} goes with a formula, such as {.code count ~ document + word}.")
  }
  if (isS4(x) && inherits(x, "SummarizedExperiment")) x <- assay_matrix(x, settings)
  if (inherits(x, "simple_triplet_matrix")) x <- triplet_matrix(x, settings)
  if (!is.matrix(x) && !inherits(x, c("data.frame", "Matrix", "qb_shards"))) {
    abort(
      "{.arg {arg}} must be a matrix, a sparse Matrix or a data frame, not a {.cls {class(x)[1]}}.",
      "Take out its values, with a row for each sample and a column for each feature."
    )
  }
  list(x = x)
}

# New rows, in any form that the fit's own came in.
held_rows <- function(newdata, fit) {
  formula <- fit$data$formula
  if (!is.null(formula) && is.data.frame(newdata) && any(fit$data$columns %in% names(newdata))) {
    return(long_matrix(formula, newdata, fit$settings, "newdata"))
  }
  held_matrix(newdata, NULL, fit$settings, "newdata")
}

# Bioconductor keeps the features in rows.
assay_matrix <- function(x, settings) {
  assays <- as.list(getExportedValue("SummarizedExperiment", "assays")(x))
  if (length(assays) == 0) abort("The experiment has no assay.")
  name <- if (holds_counts(settings)) "counts" else "logcounts"
  if (length(assays) > 1 && !name %in% names(assays)) {
    abort(
      "The experiment has several assays, and none is {.val {name}}: {listed(names(assays))}.",
      "Give the one that you want, as {.code t(assay(x, name))}."
    )
  }
  if (length(assays) > 1) note("Took the assay {.val {name}}.")
  values <- assays[[if (length(assays) > 1) name else 1]]
  if (!is.matrix(values) && !inherits(values, "Matrix")) {
    values <- as_input_error(methods::as(values, "CsparseMatrix"))
  }
  Matrix::t(values)
}

# The form of slam, and of tm, which may keep the terms in rows.
triplet_matrix <- function(x, settings) {
  weighting <- attr(x, "weighting")[2] %||% "tf"
  if (holds_counts(settings) && !weighting %in% c("tf", "bin")) {
    abort(
      "The terms are weighted by {.val {weighting}}, so these are not counts.",
      "Make the matrix with {.code weighting = weightTf}, or use the Gaussian family."
    )
  }
  parts <- unclass(x)
  values <- as_input_error(Matrix::sparseMatrix(
    parts$i, parts$j, x = as.double(parts$v), dims = c(parts$nrow, parts$ncol),
    dimnames = unname(parts$dimnames)
  ))
  if (inherits(x, "TermDocumentMatrix")) Matrix::t(values) else values
}

# A pair that the table lacks is 0, as in a sparse matrix, and a value of NA is a hole.
long_matrix <- function(formula, table, settings, arg = "data") {
  columns <- formula_columns(formula)
  if (length(columns) > 2) abort("NMF takes two ID columns. For a tensor, use {.fn qb_complete}.")
  check_columns(table, columns, arg)
  values <- response_cells(formula, table, columns, NULL)$value
  sides <- lapply(columns, function(column) encode_ids(table[[column]], column))
  kept <- known_rows(pluck(sides, "code")) %||% seq_along(values)
  if (length(kept) == 0) abort("{.arg {arg}} has no row with both IDs, so there is nothing to fit.")
  sides <- lapply(
    sides, function(side) drop_unused_ids(replace(side, "code", list(side$code[kept])))
  )
  axes <- unname(Map(long_axis, sides, columns))
  x <- Matrix::sparseMatrix(
    sides[[1]]$code, sides[[2]]$code, x = values[kept], dimnames = pluck(axes, "labels")
  )
  if (!holds_counts(settings) && length(formula) == 3) check_measured_pairs(x, length(kept))
  if (length(x@x) == prod(dim(x))) x <- Matrix::as.matrix(x)
  list(x = x, axes = axes, columns = columns, formula = kept_formula(formula, table))
}

# Counts of one pair add up, but measurements do not.
check_measured_pairs <- function(x, rows) {
  if (length(x@x) < rows) {
    abort(
      "The table has {counted(rows - length(x@x), 'repeated pair')} of IDs.",
      "Average or add up each pair's values first."
    )
  }
  if (rows < prod(dim(x))) {
    note(
      "The table lacks {counted(prod(dim(x)) - rows, 'pair')} of IDs, which count as 0.",
      "If they were not measured, list them with the value NA."
    )
  }
}

with_long_ids <- function(data, held) {
  for (k in seq_along(held$axes)) data$axes[[k]]$ids <- held$axes[[k]]$ids
  c(data, held[intersect(c("columns", "formula"), names(held))])
}

# Catalogues of mutations, and signatures' own software, keep the samples in columns.
are_mutation_types <- function(names) {
  pattern <- "^[ACGT](\\[[CT]>[ACGT]\\]|[CT][ACGT])[ACGT]$"
  length(names) >= 96 && all(grepl(pattern, names, useBytes = TRUE))
}

check_orientation <- function(x, known, settings) {
  if (inherits(x, "qb_shards")) {
    return(invisible())
  }
  across <- all(
    !is.null(known), NROW(known) == nrow(x), NROW(known) != ncol(x),
    !rownames(known) %in% colnames(x)
  )
  if (across || holds_counts(settings) && are_mutation_types(rownames(x))) {
    abort(
      "The features of {.arg x} are in its rows, where its samples should be.",
      "Give {.code t(x)}, with a row for each sample."
    )
  }
  if (isTRUE(NCOL(known) == ncol(x) && NROW(known) < ncol(x) && NCOL(known) > 1)) {
    abort("{.arg known} has its components in rows. Give {.code t(known)}, with a column for each.")
  }
}
