cluster <- local_cluster()

in_parts <- function(table) qb_shards(split(table, table$user %% 3), identity)

few_sweeps <- function(cluster, count = 5, ...) {
  on_cluster(cluster, iterations = count, tolerance = 0, progress = FALSE, ...)
}

# Stops `run(control)` on the workers after its third checkpoint. Returns the fits that resume from
# there on the workers, and in one process.
resumed_fits <- function(run, count) {
  path <- withr::local_tempfile()
  saving <- function(cluster) few_sweeps(cluster, count, checkpoint = path, checkpoint_seconds = 0)
  local({
    local_checkpoint_hook(function(k) if (k == 3) stop("killed"))
    expect_error(run(saving(cluster)), "killed")
  })
  stopped <- readBin(path, raw(), file.size(path))
  expect_gt(length(read_checkpoint(path)$state[[1]]$shared$trace), 2)
  lapply(list(cluster, NULL), function(cluster) {
    writeBin(stopped, path)
    run(saving(cluster))
  })
}

for (family in c(setdiff(completion_families, "gaussian"), "poisson", "negative_binomial")) {
  test_that(paste(family, "is the same on workers, from shards, and resumed"), {
    table <- ratings_for(family)
    run <- function(data, control) {
      fit <- fit_family(data, family, alpha = 0.8, control = control)
      expect_null(fit$data$sample)
      expect_output(print(summary(fit)), "80")
      predict(fit, table, "credible")
    }
    alone <- run(table, few_sweeps(NULL))
    expect_equal(run(table, few_sweeps(cluster)), alone, tolerance = 1e-8)
    expect_equal(run(in_parts(table), few_sweeps(cluster)), alone, tolerance = 1e-8)
    # The lagged variances of levels and counts start again.
    near <- if (family %in% c("binomial", "ordinal", "poisson", "negative_binomial")) 0.02 else 1e-8
    for (resumed in resumed_fits(function(control) run(in_parts(table), control), 5)) {
      expect_equal(resumed, alone, tolerance = near)
    }
  })
}

test_that("shards too large to send whole give the sample and the fit of one table", {
  table <- star_ratings(3000, 120)
  table$rating <- exp(table$rating / 2 + sin(seq_len(nrow(table))))
  expect_gt(nrow(table), 1.1e5)
  expect_close(cell_count(cell_sample(table_of_cells(rating ~ user + item, table))), 1e5, 0.01)
  for (family in c("student", "implicit")) {
    run <- function(data, cluster) {
      fit <- fit_family(data, family, alpha = 0.5, rank = 2, control = few_sweeps(cluster, 2))
      as.matrix(predict(fit, table[1:500, ], "credible"))
    }
    expect_lt(max(abs(run(in_parts(table), cluster) - run(table, NULL))), 2e-5)
  }
})

test_that("the levels of shards are pooled, and parts that disagree are refused", {
  table <- star_ratings()
  table <- table[table$rating < 5 | table$user %% 3 == 1, ]
  run <- function(data, family = "ordinal", on = cluster) {
    predict(fit_family(data, family, control = few_sweeps(on, 2)), table)
  }
  alone <- run(table, on = NULL)
  expect_equal(run(in_parts(table)), alone, tolerance = 1e-8)
  expect_equal(run(in_parts(transform(table, rating = ordered(rating)))), alone, tolerance = 1e-8)
  own_levels <- function(part) transform(part, rating = ordered(rating))
  expect_error(run(qb_shards(split(table, table$user %% 3), own_levels)), "agree on the levels")
  expect_error(run(in_parts(table), "binomial"), "Worker 1.*0 or 1")
  expect_error(run(in_parts(transform(table, rating = user + item / 100))), "100")
  expect_error(fit_family(in_parts(table), "ordinal", weights = user), "no `weights`")
})

test_that("workers take clicks with no value, repeats, zeros and an earlier fit", {
  clicks <- grouped_clicks()
  counts <- rbind(clicks, clicks[1:90, ])
  counts$n <- (counts$user != 4) * (counts$item != 7) * (1 + counts$item %% 3)
  earlier <- quietly(qb_complete(~ user + item, clicks, alpha = 0.5))
  forms <- list(
    list(~ user + item, clicks), list(~ user + item, clicks, start = earlier),
    list(n ~ user + item, counts, family = "implicit")
  )
  for (form in forms) {
    run <- function(data, cluster) {
      more <- list(alpha = 0.5, control = few_sweeps(cluster))
      quietly(predict(do.call(qb_complete, c(replace(form, 2, list(data)), more)), clicks))
    }
    alone <- run(form[[2]], NULL)
    expect_equal(run(form[[2]], cluster), alone, tolerance = 1e-8)
    expect_equal(run(in_parts(form[[2]]), cluster), alone, tolerance = 1e-8)
  }
  chosen_on <- function(data, cluster) {
    quietly(qb_complete(~ user + item, data, control = few_sweeps(cluster)))
  }
  expect_equal(fitted(chosen_on(clicks, cluster)), fitted(chosen_on(clicks, NULL)))
  expect_error(chosen_on(in_parts(clicks), cluster), "set `alpha`")
})

test_that("count NMF is the same on workers, and resumed", {
  y <- count_data(24, 30, size = 20)$y
  # One worker has no hole, and one row no observation.
  y[2, 3] <- y[5, ] <- NA
  forms <- list(
    list(y, family = "poisson", sweeps = 22), list(t(y), "map", family = "poisson", rank = 2),
    list(y, family = "negative_binomial", known = cbind(1:30), rank = 1),
    list(y + 1, family = "itakura_saito", rank = 1)
  )
  for (form in forms) {
    run <- function(control) {
      arguments <- c(form[names(form) != "sweeps"], list(control = control))
      briefly(do.call(qb_nmf, arguments))[c("posterior", "trace")]
    }
    count <- form$sweeps %||% 3
    alone <- run(few_sweeps(NULL, count))
    if (is.null(form$rank)) {
      expect_gt(max(alone$trace$columns), 2)
      for (resumed in resumed_fits(run, count)) expect_equal(resumed, alone, tolerance = 1e-8)
    } else {
      expect_equal(run(few_sweeps(cluster, count)), alone, tolerance = 1e-8)
    }
  }
})

in_blocks <- function(x, read = identity) {
  blocks <- split(seq_len(nrow(x)), cut(seq_len(nrow(x))^2, 3))
  qb_shards(lapply(blocks, function(rows) x[rows, , drop = FALSE]), read)
}

test_that("count NMF of shards is that of the stacked matrix", {
  y <- count_data(24, 30, size = 20)$y
  dimnames(y) <- list(paste0("r", 24:1), paste0("c", 1:30))
  # A row and a column with no observation, and a column that only one worker sees.
  y[5, ] <- y[, 4] <- y[-(14:19), 9] <- NA
  forms <- list(
    poisson = Matrix::Matrix(y, sparse = TRUE), negative_binomial = unname(y), itakura_saito = y + 1
  )
  for (family in names(forms)) {
    run <- function(x, control) briefly(qb_nmf(x, family = family, rank = 1, control = control))
    kept <- function(fit) list(fit$posterior, fit$trace, qb_factors(fit), nobs(fit))
    x <- forms[[family]]
    alone <- kept(run(x, few_sweeps(NULL, 4)))
    expect_equal(kept(run(in_blocks(x), few_sweeps(NULL, 4))), alone)
    held <- run(in_blocks(x), few_sweeps(cluster, 4))
    expect_equal(kept(held), alone, tolerance = 1e-8)
  }
  for (resumed in resumed_fits(function(control) run(in_blocks(x), control), 4)) {
    expect_equal(kept(resumed), alone, tolerance = 1e-8)
  }
  expect_output(print(summary(held)), "24")
  projected <- function(fit) fitted(quietly(qb_project(fit, x[1:2, ])))
  expect_equal(projected(held), projected(resumed), tolerance = 1e-6)
  expect_equal(fitted(held), fitted(resumed), tolerance = 1e-6)
  for (use in list(residuals, predict, qb_validate, simulate)) {
    expect_error(use(held), "stayed on the workers")
  }
})

test_that("shards that NMF cannot take are refused", {
  y <- count_data(24, 30)$y
  run <- function(x, ...) fit_counts(x, ..., control = few_sweeps(cluster))
  expect_error(run(qb_shards(list(y, y[, -1]), identity)), "different columns")
  expect_error(run(qb_shards(list(y, y, y[, -1]), identity)), "Worker 1.*different columns")
  expect_error(run(in_blocks(-y)), "at least 0")
  expect_error(run(in_blocks(y, sum)), "matrix")
  expect_error(run(in_blocks(y), "gibbs"), "in one place")
  expect_error(run(in_blocks(y), alpha = "auto"), "in one place")
  expect_error(run(in_blocks(y), family = "gaussian"), "Gaussian NMF")
})

test_that("no family's traffic grows with the observations", {
  bytes <- 0
  local_spy("cpp_add_shares", "shares", function(shares) bytes <<- bytes + sum(lengths(shares)))
  sent <- function(family, rows) {
    bytes <<- 0
    control <- few_sweeps(cluster, 1)
    if (family == "nmf") {
      fit_counts(count_data(rows, 20)$y, rank = 1, control = control, method = "map")
    } else {
      table <- ratings_for(family, rows, 20)
      fit_family(table, family, rank = 2, alpha = 1, pattern = FALSE, control = control)
    }
    bytes
  }
  for (family in c(setdiff(completion_families, "gaussian"), "nmf")) {
    few <- sent(family, 100)
    expect_gt(few, 20 * 8)
    expect_close(sent(family, 1000), few, 0.01)
  }
})
