# The default prior of a linear model, which does not depend on how the design is coded.
#
# Each variable has a root of its own, and a term's root is the product of its variables'. That
# prior is on the part of the term that its margins leave over, so `year:g` is about the slopes'
# difference wherever the years lie. The result is a `mean` and a `root` as coded. The root is
# triangular in some order of the columns, with a positive diagonal.

# `typical` has the linear predictor's `centre` and `spread`, and perhaps the wider `jump` that a
# level may make. The scales come from the `rows` of the frame, or all, and `x` is their design.
default_prior <- function(fit, x, typical, control, width = 2.5, rows = NULL, centred = FALSE) {
  means <- design_moments(x, control)[, 1]
  layout <- term_layout(fit)
  level <- constant_term(layout, attr(fit$terms, "intercept") == 1)
  centred <- centred || !is.na(level)
  variables <- variable_roots(fit, rows, centred, control)
  blocks <- lapply(layout, term_root, variables = variables)
  widths <- vapply(blocks, nrow, 0L)
  term <- rep(c(0, seq_along(blocks)), c(ncol(x) - sum(widths), widths))
  root <- diag(ncol(x))
  for (k in seq_along(blocks)) root[term == k, term == k] <- blocks[[k]]
  constant <- term %in% level
  centres <- means * (centred & !constant)
  symbols <- lapply(layout, function(one) unique(unlist(variables$symbols[one$places])))
  margins <- find_margins(symbols, attr(fit$terms, "term.labels"))
  root <- without_margins(root, list(x = x, centres = centres), term, margins, control)
  root[constant, ] <- sweep(root[constant, , drop = FALSE], 2, drop(centres %*% root))
  jumps <- vapply(layout, function(one) any(variables$discrete[one$places]), NA)
  spreads <- ifelse(c(FALSE, jumps)[term + 1], typical$jump %||% typical$spread, typical$spread)
  list(
    mean = constant * typical$centre, root = sweep(root, 2, width * spreads, `*`), free = !constant
  )
}

# For each term, its variables' `places` in the frame, and which of them are `complete`: factors
# with a column for every level.
term_layout <- function(fit) {
  codes <- attr(fit$terms, "factors")
  if (length(codes) == 0) {
    return(list())
  }
  is_factor <- names(fit$frame)[seq_len(nrow(codes))] %in% names(fit$contrasts)
  # Without an intercept, model.matrix() codes the first factor in full.
  if (attr(fit$terms, "intercept") == 0) codes[utils::head(which(codes * is_factor > 0), 1)] <- 2
  lapply(seq_len(ncol(codes)), function(k) {
    places <- which(codes[, k] > 0)
    list(places = places, complete = codes[places, k] == 2 & is_factor[places])
  })
}

# The term whose columns add up to 1: 0 for the intercept, and NA if there is none.
constant_term <- function(layout, intercept) {
  if (intercept) 0 else which(vapply(layout, function(term) all(term$complete), NA))[1]
}

# For each variable that a term uses, its `roots`, the `symbols` that it is made of, and whether it
# is `discrete`.
variable_roots <- function(fit, rows, centred, control) {
  calls <- term_variables(fit$terms)
  used <- which(rowSums(cbind(attr(fit$terms, "factors"), 0)) > 0)
  names <- names(fit$frame)[seq_along(calls)]
  numeric <- setdiff(used, which(names %in% names(fit$contrasts)))
  symbols <- lapply(calls, data_symbols)
  values <- function(k) {
    value <- fit$frame[[k]]
    if (is.null(rows)) value else as.matrix(unclass(value))[rows, , drop = FALSE]
  }
  roots <- vector("list", length(calls))
  for (k in setdiff(used, numeric)) {
    roots[[k]] <- factor_root(fit$contrasts[[names[k]]], fit$xlevels[[names[k]]] %||% 0:1)
  }
  margins <- find_margins(symbols[numeric], names[numeric])
  roots[numeric] <- Map(function(k, lower) {
    is_curve <- length(lower) > 0 || inherits(fit$frame[[k]], "poly")
    curved <- if (is_curve) curve_root(values(k), lapply(numeric[lower], values), centred)
    curved %||% number_root(values(k), centred, control)
  }, numeric, margins)
  discrete <- vapply(roots, function(root) isTRUE(root$discrete), NA)
  list(roots = roots, symbols = symbols, discrete = discrete)
}

# Like all.vars(), but `d$x` and `m[, 1]` are each one variable.
data_symbols <- function(code) {
  if (is.call(code) && !deparse(code[[1]])[1] %in% c("$", "[", "[[")) {
    return(unique(unlist(lapply(as.list(code)[-1], data_symbols))))
  }
  if (is.language(code)) paste(deparse(code), collapse = "")
}

# For each set of symbols, the simpler ones that it contains.
find_margins <- function(symbols, labels) {
  rank <- order(order(lengths(symbols), nchar(labels)))
  first <- vapply(symbols, function(set) c(set, "")[1], "")
  lapply(seq_along(symbols), function(k) {
    candidates <- which(first %in% symbols[[k]] & rank < rank[k])
    candidates[vapply(symbols[candidates], function(set) all(set %in% symbols[[k]]), NA)]
  })
}

# The levels' effects are independent, and any two differ by 2 whatever their counts: as the two
# halves of a standardised column do.
factor_root <- function(contrast, levels) {
  if (is.null(dim(contrast))) {
    levels <- factor(levels, levels)
    stats::contrasts(levels) <- contrast
    contrast <- stats::contrasts(levels)
  }
  precision <- crossprod(scale(as.matrix(contrast), scale = FALSE)) / 2
  diag(precision) <- replace(diag(precision), diag(precision) == 0, 1)
  list(
    root = covariance_root(precision), complete = diag(sqrt(2), length(levels)), discrete = TRUE
  )
}

# A column with two values is a factor by another name, and is scaled by half their gap.
number_root <- function(value, centred, control) {
  facts <- vapply(seq_len(NCOL(value)), function(j) {
    column <- describe(as.double(if (is.matrix(value)) value[, j] else value), control)
    reach <- c(column$highest - column$mean, column$mean - column$lowest)
    two_valued <- column$sd > 0 && prod(reach / column$sd) < 1 + 1e-9
    size <- max(if (centred) column$sd else column$rms, two_valued * sum(reach) / 2)
    # A constant column is left with a coefficient of the size that its value calls for.
    c(positive_scale(size, column$rms), two_valued)
  }, double(2))
  list(root = diag(1 / facts[1, ], ncol(facts)), discrete = all(facts[2, ] == 1))
}

# Standardises what each column adds to the `lower` variables and to the columns before it, as
# poly() does. NULL if one adds nothing.
curve_root <- function(value, lower, centred) {
  columns <- do.call(cbind, lapply(c(lower, list(value)), unclass))
  sizes <- sqrt(colMeans(columns^2))
  if (centred) columns <- scale(columns, scale = FALSE)
  decomposed <- qr(columns, tol = 1e-13)
  own <- ncol(columns) - NCOL(value) + seq_len(NCOL(value))
  places <- match(own, decomposed$pivot)
  if (any(places > decomposed$rank)) {
    return(NULL)
  }
  triangle <- qr.R(decomposed)[places, places, drop = FALSE] / sqrt(nrow(columns))
  if (all(abs(diag(triangle)) > 1e-14 * sizes[own])) {
    list(root = backsolve(triangle * sign(diag(triangle)), diag(length(own))))
  }
}

# In a term's columns the first variable varies fastest.
term_root <- function(term, variables) {
  roots <- Map(`[[`, variables$roots[term$places], ifelse(term$complete, "complete", "root"))
  Reduce(function(inner, outer) kronecker(outer, inner), roots)
}

# Takes from each term its regression on its margins. Those have been through this themselves,
# which keeps each regression well conditioned.
without_margins <- function(root, design, term, margins, control) {
  waiting <- which(lengths(margins) > 0)
  design <- c(design, list(
    response = double(nrow(design$x)), loss = core_loss("gaussian"), recode_rows = TRUE
  ))
  while (length(waiting) > 0) {
    gram <- cpp_design_hessian(c(design, list(recode = root)), control) / nrow(design$x)
    ready <- waiting[!vapply(margins[waiting], function(lower) any(lower %in% waiting), NA)]
    for (k in ready) {
      lower <- term %in% margins[[k]]
      spectrum <- eigen(gram[lower, lower], symmetric = TRUE)
      seen <- spectrum$values > 1e-11 * max(spectrum$values, 1)
      axes <- spectrum$vectors[, seen, drop = FALSE]
      slopes <- axes %*%
        (crossprod(axes, gram[lower, term == k, drop = FALSE]) / spectrum$values[seen])
      root[, term == k] <- root[, term == k] - root[, lower, drop = FALSE] %*% slopes
    }
    waiting <- setdiff(waiting, ready)
  }
  root
}
