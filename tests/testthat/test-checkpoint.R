ratings <- described_ratings()
holed <- replace(nonnegative_data(rank = 4, sd = 0.05)$y, seq(1, 2400, 7), NA)
counts <- count_data(30, 20, 2)$y
uneven <- withr::with_seed(1, {
  sparse <- function(lines) matrix(rexp(lines * 3) * (runif(lines * 3) < 0.5), lines)
  tcrossprod(sparse(60), sparse(40)) + rnorm(2400, sd = c(0.02, 0.2))
})
chains <- list(iterations = 8, chains = 2)
cases <- list(
  "completion by VB" = list(function(control) complete_described(ratings, control = control)),
  "a wide completion" = list(function(control) qb_complete(t(holed), control = control)),
  "stochastic VB" = list(function(control) complete_described(ratings, "svb", control = control)),
  "a chosen alpha" = list(function(control) qb_complete(holed, alpha = "auto", control = control)),
  "completion by Gibbs" = c(
    function(control) complete_described(ratings, "gibbs", control = control), chains
  ),
  "NMF by VB" = list(function(control) qb_nmf(holed, control = control)),
  "NMF by MAP" = list(function(control) qb_nmf(holed, "map", control = control)),
  "NMF of counts" = list(function(control) fit_counts(counts, control = control)),
  "NMF of counts by Gibbs" = c(
    function(control) fit_counts(counts, "gibbs", family = "negative_binomial", control = control),
    chains
  ),
  "NMF with zeros and uneven noise" = list(function(control) qb_nmf(uneven, control = control)),
  "NMF by Gibbs" = c(function(control) qb_nmf(holed, "gibbs", control = control), chains)
)

for (name in names(cases)) {
  test_that(paste(name, "resumes from any checkpoint to the unbroken fit"), {
    fit_with <- function(maker, ...) {
      briefly(cases[[name]][[1]](do.call(maker, c(list(...), cases[[name]][-1]))))
    }
    unbroken <- fit_with(qb_control, seed = 5, checkpoint_seconds = 0)
    folder <- withr::local_tempdir()
    path <- file.path(withr::local_tempdir(), "fit")
    local({
      local_checkpoint_hook(function(k) file.copy(path, file.path(folder, sprintf("%04d", k))))
      expect_identical(fit_with(every_sweep, path, seed = 5), unbroken)
    })
    copies <- list.files(folder, full.names = TRUE)
    expect_gt(length(copies), 3)
    # The seed comes from the checkpoint.
    for (copy in copies[evenly(length(copies), 15)]) {
      expect_identical(fit_with(every_sweep, copy), unbroken)
    }
  })
}

test_that("a resumed fit goes on from the checkpoint, and does not start again", {
  path <- withr::local_tempfile()
  run <- function() qb_complete(holed, control = every_sweep(path, iterations = 9, tolerance = 0))
  written <- 0
  local_checkpoint_hook(function(k) {
    written <<- k
    if (k == 6) stop("killed")
  })
  expect_error(run(), "killed")
  expect_message(run(), "Resuming from")
  expect_equal(written, 9)
})

test_that("a sampler that had to add columns resumes with them", {
  y <- low_rank_data(30, 20, 6, observed = 0.9, sd = 0.05)$y
  request <- sampler_request(plain_cells(y), noise = "both")
  path <- withr::local_tempfile()
  run <- function() {
    control <- open_run(every_sweep(path, iterations = 6, chains = 1, seed = 1))
    control <- quietly(resume_run(control, "gibbs", list(method = "gibbs")))
    chosen(control, "columns", 6)
    briefly(fit_problem(sampler_problem(request, control), request, control))$posterior
  }
  first <- run()
  expect_equal(factor_count(first), 12)
  expect_identical(run(), first)
})

test_that("a process killed without warning leaves a checkpoint that resumes", {
  skip_if_not_installed("callr")
  path <- withr::local_tempfile()
  run <- function(y, path) {
    control <- quasibayes::qb_control(
      seed = 1, iterations = 600, tolerance = 0, checkpoint = path, checkpoint_seconds = 0
    )
    suppressMessages(quasibayes::qb_complete(y, "svb", control = control))$posterior
  }
  victim <- callr::r_bg(run, list(holed, path))
  while (!file.exists(path) && victim$is_alive()) Sys.sleep(0.01)
  victim$kill()
  expect_identical(run(holed, path), run(holed, NULL))
})

test_that("a checkpoint of another fit is refused by what differs, and left alone", {
  path <- withr::local_tempfile()
  control <- every_sweep(path, seed = 1)
  qb_complete(holed, control = control)
  before <- tools::md5sum(path)
  refused <- function(code, what) {
    expect_error(code, paste("differs in its", what), class = "qb_error")
  }
  refused(qb_complete(replace(holed, 2, 0), control = control), "data")
  refused(qb_complete(holed, alpha = 0.9, control = control), "alpha")
  refused(qb_complete(holed, max_rank = 2, control = control), "max_rank")
  refused(qb_complete(holed, "svb", control = control), "method")
  refused(
    qb_complete(holed, row_covariates = data.frame(a = 1:60), control = control), "covariates"
  )
  refused(qb_complete(holed, start = qb_complete(holed), control = control), "start")
  refused(qb_complete(holed, control = every_sweep(path, seed = 2)), "seed")
  refused(qb_nmf(holed, control = control), "model")
  expect_identical(tools::md5sum(path), before)
  expect_message(qb_complete(holed, control = every_sweep(path, threads = 1)), "Resuming")
})

# Every setting of the fit, in each direction: a checkpoint may have one that the call lacks.
expect_refuses_changes <- function(verb, base, changes) {
  fit_with <- function(change, path) {
    control <- utils::modifyList(list(path = path, iterations = 3), as.list(change$control))
    args <- utils::modifyList(base, replace(change, "control", list(NULL)))
    briefly(do.call(verb, c(args, list(control = do.call(every_sweep, control)))))
  }
  for (k in seq_along(changes)) {
    for (pair in list(list(list(), changes[k]), list(changes[k], list()))) {
      path <- withr::local_tempfile()
      fit_with(pair[[1]], path)
      expect_error(fit_with(pair[[2]], path), "differs in", info = names(changes)[k])
    }
  }
}

test_that("each setting of a completion is held against its checkpoint", {
  stars <- transform(star_ratings(), day = 1e9 + 1e5 * (item %% 3))
  base <- list(formula = rating ~ user + item, data = stars, noise = "shared")
  expect_refuses_changes(qb_complete, base, list(
    formula = rating ~ item + user, method = "svb", method = "gibbs", max_rank = 2, rank = 2,
    alpha = 0.5, alpha = "auto", sigma = 1, offsets = FALSE, pattern = TRUE, noise = "rows",
    row_covariates = data.frame(user = 1:80, age = sin(1:80)), scale = TRUE, bounds = c(1, 5),
    col_covariates = data.frame(item = 1:40, age = sin(1:40)), start = complete_long(stars),
    prior = qb_prior_lowrank(shape = 2), family = "student", family = "ordinal",
    weights = quote(day), time = quote(day), control = list(kernels = "portable"),
    control = list(batch_size = 5)
  ))
  expect_refuses_changes(qb_complete, base[1:2], list(family = "implicit"))
  unused <- transform(stars, rating = ordered(rating, 1:6))
  expect_refuses_changes(
    qb_complete, list(formula = base$formula, data = droplevels(unused), family = "ordinal"),
    list(data = unused)
  )
})

test_that("each setting of an NMF is held against its checkpoint", {
  expect_refuses_changes(qb_nmf, list(x = counts + 1), list(
    x = counts + 2, method = "map", method = "gibbs", max_rank = 2, rank = 2, alpha = 0.5,
    sigma = 1, lambda = 1, known = cbind(1:20), prior = qb_prior_nmf("heavy_tail"),
    family = "poisson", noise = "shared", weights = row(counts)
  ))
  expect_refuses_changes(qb_nmf, list(x = counts + 1, family = "poisson"), list(
    family = "negative_binomial", family = "itakura_saito"
  ))
})

test_that("an optimiser resumes with more sweeps or fewer, and a sampler with its own", {
  for (verb in c(qb_complete, qb_nmf)) {
    path <- withr::local_tempfile()
    expect_warning(verb(holed, control = every_sweep(path, iterations = 4)), "Raise `iterations`")
    expect_message(resumed <- verb(holed, control = every_sweep(path)), "Resuming")
    expect_identical(resumed$posterior, verb(holed)$posterior)
    shortened <- briefly(verb(holed, control = every_sweep(path, iterations = 2)))
    expect_close(sigma(shortened), sigma(resumed), 0.05)
  }
  chain <- function(n) {
    briefly(qb_complete(holed, "gibbs", control = every_sweep(path, iterations = n, seed = 1)))
  }
  unlink(path)
  chain(4)
  expect_error(chain(6), "differs in its iterations", class = "qb_error")
})

test_that("a damaged checkpoint is refused, and left alone", {
  path <- withr::local_tempfile()
  qb_complete(holed, control = every_sweep(path))
  whole <- readBin(path, raw(), file.size(path))
  flipped <- function(at) replace(whole, at, xor(whole[at], as.raw(1)))
  damaged <- c(
    list(raw(), whole[1:30], head(whole, -1), c(whole, whole[1]), serialize(1, NULL)),
    lapply(evenly(length(whole), 12), flipped)
  )
  for (bytes in damaged) {
    writeBin(bytes, path)
    expect_error(qb_complete(holed, control = every_sweep(path)), "damaged", class = "qb_error")
    expect_identical(readBin(path, raw(), 1e6), bytes)
  }
  expect_error(qb_complete(holed, control = every_sweep(tempdir())), "not a checkpoint")
  replace_file(path, serialize(list(format = checkpoint_format + 1L), NULL))
  expect_error(qb_complete(holed, control = every_sweep(path)), "Update the package")
})

test_that("a checkpoint that cannot be written warns once, and the fit goes on", {
  path <- file.path(withr::local_tempdir(), "absent", "fit")
  warnings <- capture_warnings(fit <- qb_nmf(holed, control = every_sweep(path, seed = 1)))
  expect_length(warnings, 1)
  expect_match(warnings, "could not be written: its folder does not exist")
  expect_identical(fit$posterior, qb_nmf(holed)$posterior)
})

test_that("checkpoints wait for their interval, and a fit does not keep their path", {
  path <- withr::local_tempfile()
  written <- 0
  local_checkpoint_hook(function(k) written <<- k)
  control <- qb_control(iterations = 4000, tolerance = 0, checkpoint = path)
  fit <- qb_complete(holed, control = control)
  expect_equal(written, 1)
  expect_null(fit$control$checkpoint)
})

test_that("verbs that have no checkpoints say so", {
  control <- qb_control(checkpoint = withr::local_tempfile())
  expect_error(qb_glm(mpg ~ wt, mtcars, control = control), "Only .*qb_complete")
  expect_error(qb_control(checkpoint = NA), "path of a file")
})
