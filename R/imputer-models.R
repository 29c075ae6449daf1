# The models behind one imputation. Each fills a matrix of `values`: the numbers' codes, and for
# each label a standardised indicator, or one for a column of two labels.

table_models <- c("covariance", "mixture", "low_rank")

# For each column of the values: the table's `column`, the `label` that it indicates or NA, and its
# `centre` and `scale`.
value_layout <- function(columns, codes) {
  parts <- Map(function(count, k) {
    if (count == 0) {
      return(cbind(k, NA, 0, 1))
    }
    shares <- tabulate(codes[, k], count) / sum(!is.na(codes[, k]))
    label <- if (count == 2) 2 else seq_len(count)
    cbind(k, label, shares[label], sqrt(pmax(shares * (1 - shares), 0.01))[label])
  }, label_counts(columns), seq_along(columns))
  parts <- unname(do.call(rbind, parts))
  list(column = parts[, 1], label = parts[, 2], centre = parts[, 3], scale = parts[, 4])
}

model_values <- function(codes, layout) {
  values <- codes[, layout$column, drop = FALSE]
  for (j in which(!is.na(layout$label))) {
    values[, j] <- ((values[, j] == layout$label[j]) - layout$centre[j]) / layout$scale[j]
  }
  values
}

# What filled `values` say of column `k`: its code, or else a score for each label.
column_scores <- function(values, layout, k) {
  own <- which(layout$column == k)
  scores <- t(layout$centre[own] + layout$scale[own] * t(values[, own, drop = FALSE]))
  if (isTRUE(layout$label[own[1]] == 2)) cbind(1 - scores, scores) else scores
}

likeliest_codes <- function(values, layout, k) {
  scores <- column_scores(values, layout, k)
  if (is.na(layout$label[match(k, layout$column)])) scores[, 1] else max.col(scores, "first")
}

# A full covariance needs more rows than columns, and low rank helps until it has many more.
suitable_models <- function(rows, width) {
  table_models[c(
    width <= 2 || rows > width && width <= 300,
    rows >= max(width, 30) && width %in% 2:150,
    width > 2 && (rows < 20 * width || width > 300)
  )]
}

# The most rows that a covariance or a mixture is fitted to.
fitted_rows <- function(width) max(5000, 20 * width)

mixture_job <- function(model, values, steps) {
  width <- ncol(values)
  list(
    values = values[evenly(nrow(values), fitted_rows(width)), , drop = FALSE], steps = steps,
    to_diagonal = if (model == "mixture") width else width / 2, to_shared = width / 6,
    ridge = if (model == "mixture") 0.02 else 1e-4
  )
}

# Each of the `models`, fitted afresh or from an `earlier` fit to most of the same cells.
fit_table_models <- function(models, values, control, earlier = NULL) {
  fits <- list()
  if (any(c("covariance", "mixture") %in% models)) {
    job <- mixture_job("covariance", values, if (is.null(earlier$covariance)) 12 else 6)
    job$mixtures <- earlier$covariance
    job[c("sizes", "filled")] <- list(1L, replace(job$values, is.na(job$values), 0))
    fits$covariance <- cpp_fit_mixtures(job, control)
  }
  if ("mixture" %in% models) {
    job <- mixture_job("mixture", values, if (is.null(earlier$mixture)) 4 else 2)
    job$mixtures <- earlier$mixture
    sizes <- c(32L, 24L, 16L, 12L, 8L, 4L, 2L)
    job$sizes <- sizes[sizes <= max(2, nrow(values) / max(ncol(values), 8))]
    job$filled <- model_fill(fits$covariance, job$values, control)
    fits$mixture <- cpp_fit_mixtures(job, control)
  }
  if ("low_rank" %in% models) {
    # Indicators add up exactly, which the fit would go on refining long after its fillings settle.
    control <- inner_control(control, iterations = 25)
    fits$low_rank <- suppressWarnings(low_rank_fit(values, "vb", control), classes = "qb_warning")
  }
  fits
}

# Row offsets force every column to load alike on one component, which only many columns can afford.
low_rank_fit <- function(values, method, control) {
  suppressMessages(qb_complete(
    values, method, offsets = ncol(values) > max(nrow(values), 50), noise = "columns",
    pattern = FALSE, control = control
  ))
}

# `trained` says that the values are those that the fit was given.
model_fill <- function(fit, values, control, trained = FALSE) {
  if (!inherits(fit, "qb_fit")) {
    return(cpp_fill_by_mixtures(list(values = values, mixtures = fit), control))
  }
  suppressWarnings(classes = "qb_warning", suppressMessages(
    stats::fitted(if (trained) fit else qb_project(fit, values, control = control))
  ))
}

# The `fills` of some models, each column by its row of `weights`.
blended <- function(fills, weights, layout) {
  Reduce(`+`, lapply(names(fills), function(model) {
    fills[[model]] * rep(weights[layout$column, model], each = nrow(fills[[model]]))
  }))
}

# The fillings of all that the `codes` lack, column by column.
best_fillings <- function(imputer, codes) {
  best <- codes
  control <- present_control(imputer)
  layout <- imputer$layout
  used <- colnames(imputer$weights)[colSums(imputer$weights) > 0]
  open <- which(matrixStats::rowAnyNAs(codes))
  each_block(length(open), 4 * length(layout$column), function(block) {
    rows <- open[block]
    values <- model_values(codes[rows, , drop = FALSE], layout)
    fills <- lapply(imputer$fits[used], model_fill, values, control)
    filled <- blended(fills, imputer$weights, layout)
    for (k in seq_len(ncol(codes))) best[rows, k] <<- likeliest_codes(filled, layout, k)
  })
  best[is.na(codes)]
}
