# The models behind one imputation. Each fills a matrix of `values`: the numbers' codes, and for
# each label a standardised indicator, or one for a column of two labels.

table_models <- c("covariance", "mixture", "low_rank", "trees")

# For each column of the values: the table's `column`, the `label` that it indicates or NA, and its
# `centre` and `scale`. Those of a random effect are `apart`: only the trees use them.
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
  apart <- is_random_effect(columns)[parts[, 1]]
  list(
    column = parts[, 1], label = parts[, 2], centre = parts[, 3], scale = parts[, 4],
    apart = if (!all(apart)) which(apart)
  )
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

normal_places <- function(layout) setdiff(seq_along(layout$column), layout$apart)

# A full covariance needs more rows than columns, and low rank helps until it has many more.
suitable_models <- function(rows, width) {
  table_models[c(
    width <= 2 || rows > width && width <= 300,
    rows >= max(width, 30) && width %in% 2:150,
    width > 2 && (rows < 20 * width || width > 300),
    rows >= 20
  )]
}

# The most rows that the models are fitted to.
fitted_rows <- function(width) max(5000, 20 * width)

# A seeded sample of about `most` rows, and more in which the columns that it would hardly see are.
sampled_rows <- function(codes, most, seed) {
  if (nrow(codes) <= most) {
    return(seq_len(nrow(codes)))
  }
  dealt <- with_own_seed(other_seed(seed, 2), sample.int(nrow(codes)))
  rows <- dealt[seq_len(most)]
  for (k in which(colSums(!is.na(codes[rows, , drop = FALSE])) < most / 5)) {
    if (sum(!is.na(codes[rows, k])) >= most / 5) next
    rows <- union(rows, utils::head(dealt[!is.na(codes[dealt, k])], most / 5))
  }
  sort(rows)
}

# The seed's own stream may have made the table or its holes, so it only picks another.
other_seed <- function(seed, which) with_own_seed(seed, sample.int(.Machine$integer.max, 2))[which]

mixture_job <- function(model, values, steps, control, most = fitted_rows(ncol(values))) {
  width <- ncol(values)
  values <- values[sampled_rows(values, most, control$seed), , drop = FALSE]
  # EM shrinks a column's ties again in each of its holes.
  seen <- min(1 / 2, colMeans(!is.na(values)))
  list(
    values = values, steps = steps,
    to_diagonal = width * if (model == "mixture") 2 * seen else seen, to_shared = width / 6,
    ridge = if (model == "mixture") 0.02 else 1e-4
  )
}

# EM goes on until no column's variance given the others changes by a share of `tolerance`. A
# `rough` fit only starts other models.
covariance_fit <- function(values, control, earlier = NULL, rough = FALSE) {
  most <- if (rough) max(trial_rows, 5 * ncol(values)) else fitted_rows(ncol(values))
  job <- mixture_job("covariance", values, if (rough) 30 else 500, control, most)
  job$mixtures <- earlier
  job[c("sizes", "filled", "tolerance")] <- list(
    1L, replace(job$values, is.na(job$values), 0), if (rough) 0.05 else 0.005
  )
  cpp_fit_mixtures(job, control)
}

# Each of the normal `models`, fitted afresh or from an `earlier` fit to most of the same cells.
fit_table_models <- function(models, values, control, earlier = NULL) {
  fits <- list()
  if (any(c("covariance", "mixture") %in% models)) {
    fits$covariance <- covariance_fit(values, control, earlier$covariance)
  }
  if ("mixture" %in% models) {
    job <- mixture_job("mixture", values, if (is.null(earlier$mixture)) 4 else 2, control)
    job$mixtures <- earlier$mixture
    sizes <- c(32L, 24L, 16L, 12L, 8L, 4L, 2L)
    job$sizes <- sizes[sizes <= max(2, nrow(values) / max(ncol(values), 8))]
    job$filled <- model_fill(fits$covariance, job$values, control)
    fits$mixture <- cpp_fit_mixtures(job, control)
  }
  if ("low_rank" %in% models) {
    # Indicators add up exactly, which the fit would go on refining long after its fillings settle.
    control <- inner_control(control, iterations = 25)
    values <- values[sampled_rows(values, fitted_rows(ncol(values)), control$seed), , drop = FALSE]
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
  if (nrow(values) == 0) {
    return(values)
  }
  if (!inherits(fit, "qb_fit")) {
    return(cpp_fill_by_mixtures(list(values = values, mixtures = fit), control))
  }
  suppressWarnings(classes = "qb_warning", suppressMessages(
    stats::fitted(if (trained) fit else qb_project(fit, values, control = control))
  ))
}

# What each of the normal `fits` makes of the `codes`. It guesses the values that are apart by their
# means.
normal_fills <- function(fits, codes, layout, control, trained = FALSE) {
  values <- model_values(codes, layout)
  places <- normal_places(layout)
  own <- values[, places, drop = FALSE]
  values[is.na(values)] <- 0
  lapply(fits, function(fit) {
    values[, places] <- model_fill(fit, own, control, trained)
    values
  })
}

# The `fills` of some models, each column by its row of `weights`.
blended <- function(fills, weights, layout) {
  Reduce(`+`, lapply(intersect(names(fills), colnames(weights)), function(model) {
    fills[[model]] * rep(weights[layout$column, model], each = nrow(fills[[model]]))
  }))
}
