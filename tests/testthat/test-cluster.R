data <- described_ratings()
cells <- expand.grid(user = 1:90, item = 1:41)
intervals <- function(fit) quietly(predict(fit, cells, interval = "prediction"))
alone <- complete_described(data, control = qb_control(seed = 1))

is_clean <- function(cluster) {
  left <- parallel::clusterEvalQ(cluster, c(ls(globalenv()), ls(quasibayes:::worker_state)))
  # mirai keeps the call that it is running there.
  length(left) == length(cluster) && all(unlist(left) %in% c("data", "node"))
}

for (kind in c("socket", "mirai")) {
  test_that(paste("two", kind, "workers give the fit of one process, and are left clean"), {
    cluster <- local_cluster(kind = kind)
    shared <- complete_described(data, control = on_cluster(cluster))
    expect_equal(intervals(shared), intervals(alone), tolerance = 1e-8)
    expect_equal(shared$trace, alone$trace, tolerance = 1e-8)
    expect_null(shared$control$cluster)

    parts <- qb_shards(split(data$ratings, data$ratings$user %% 3), identity)
    held <- complete_described(data, ratings = parts, control = on_cluster(cluster))
    expect_equal(intervals(held), intervals(alone), tolerance = 1e-8)
    expect_true(is_clean(cluster))
  })

  test_that(paste("a", kind, "worker that dies is named, and the fit resumes on another cluster"), {
    path <- withr::local_tempfile()
    resume_on <- function(cluster) {
      complete_described(data, control = every_sweep(path, seed = 1, cluster = cluster))
    }
    local({
      cluster <- local_cluster(kind = kind)
      victim <- parallel::clusterCall(cluster, Sys.getpid)[[1]]
      local_checkpoint_hook(function(k) if (k == 3) tools::pskill(victim, tools::SIGKILL))
      expect_error(resume_on(cluster), paste("Worker . .process", victim), class = "qb_lost_worker")
      if (kind == "socket") expect_true(is_clean(cluster[2]))
    })
    copy <- withr::local_tempfile()
    file.copy(path, copy)
    expect_equal(intervals(resume_on(local_cluster())), intervals(alone), tolerance = 1e-8)
    file.copy(copy, path, overwrite = TRUE)
    expect_equal(intervals(resume_on(NULL)), intervals(alone), tolerance = 1e-8)
  })
}

test_that("workers may differ on the way, but not at the end", {
  answers <- function(finished) lapply(1:2, function(k) list(finished = finished, latest = k))
  expect_identical(advance_workers(function(...) answers(FALSE), 1), answers(FALSE))
  expect_error(advance_workers(function(...) answers(TRUE), 1), "different fits")
})

test_that("a worker that is handed a message twice acts on it once", {
  withr::defer(leave_crew(worker_state))
  tag <- c(1, 1)
  serve(tag, "take_input", list("first"), 1)
  expect_true(serve(tag, "take_input", list("second"), 2)$declined)
  expect_identical(mget(c("input", "place"), worker_state), list(input = "first", place = 1))
})

test_that("under mirai each part reaches its own worker, and no message has two", {
  crew <- cluster_crew(local_cluster(3, "mirai"), environment())
  sizes <- NULL
  local_spy("one_round", "messages", function(messages) {
    sizes <<- c(sizes, vapply(messages, function(one) length(serialize(one, NULL)), 0))
  })
  for (round in 1:5) {
    # Parts of unlike sizes upset the order in which the workers are served.
    parts <- lapply(1:3, function(k) rep(as.raw(k), 1e6 * ((k + round) %% 3 + 1)))
    crew$hand("take_input", function(k) parts[[k]])
    expect_identical(crew$ask("getElement", "input"), parts)
  }
  expect_lt(max(sizes), 3.1e6)
  expect_lt(sum(sizes), 2 * 5 * 6e6)
})

test_that("the package names nothing that parallel does not export", {
  code <- Filter(is.function, as.list(asNamespace("quasibayes")))
  words <- unlist(lapply(code, function(f) all.names(body(f))))
  expect_false(any(c(":::", "getFromNamespace", "sendCall", "recvResult") %in% words))
})

test_that("a worker that was dead from the start is named, and the others are left clean", {
  cluster <- local_cluster()
  tools::pskill(parallel::clusterCall(cluster, Sys.getpid)[[1]], tools::SIGKILL)
  expect_error(
    qb_complete(volcano, control = on_cluster(cluster)), "Worker 1", class = "qb_lost_worker"
  )
  expect_true(is_clean(cluster[2]))
})

test_that("a mirai cluster that has lost a worker is refused", {
  cluster <- local_cluster(kind = "mirai")
  tools::pskill(parallel::clusterCall(cluster, Sys.getpid)[[1]], tools::SIGKILL)
  while (mirai::status(cluster)$connections == 2) Sys.sleep(0.05)
  expect_error(qb_complete(volcano, control = on_cluster(cluster)), "only 1 of its 2")
})

cluster <- local_cluster()

test_that("workers stay in step over many short sweeps, and past a reply that was left unread", {
  y <- low_rank_data()$y
  start_call(cluster[[1]], identity, list(place = 2))
  fit_on <- function(cluster) {
    control <- on_cluster(
      cluster,
      iterations = 120, tolerance = 0, checkpoint = withr::local_tempfile(),
      checkpoint_seconds = 0.01
    )
    fitted(qb_complete(y, noise = "shared", control = control))
  }
  expect_equal(fit_on(cluster), fit_on(NULL), tolerance = 1e-7)
  expect_true(is_clean(cluster))
})

test_that("every form of the model is the same on a cluster", {
  y <- low_rank_data(25, 50)$y
  forms <- list(
    list(y), list(y, offsets = FALSE, sigma = 0.3), list(t(y), noise = "rows", rank = 3),
    list(as.data.frame(y)), list(t(y), alpha = "auto"), list(y, start = qb_complete(y[-1, ])),
    list(y[1:2, ]), list(y, max_rank = 0)
  )
  for (form in forms) {
    fit_on <- function(cluster) {
      briefly(do.call(qb_complete, c(form, control = list(on_cluster(cluster)))))
    }
    expect_equal(fitted(fit_on(cluster)), fitted(fit_on(NULL)), tolerance = 1e-7)
  }
})

test_that("stochastic VB on a cluster ends near VB, and resumes", {
  path <- withr::local_tempfile()
  control <- every_sweep(path, seed = 1, cluster = cluster)
  fit <- complete_described(data, "svb", control = control)
  expect_lt(rmse(intervals(fit)$fit, intervals(alone)$fit), 0.03)
  expect_identical(complete_described(data, "svb", control = control), fit)
  expect_error(complete_described(data, "svb", control = every_sweep(path)), "its workers")
})

test_that("chains on a cluster are the chains of one process", {
  y <- nonnegative_data()$y
  for (chains in c(1, 3)) {
    control <- function(cluster, ...) on_cluster(cluster, iterations = 12, chains = chains, ...)
    for (verb in list(qb_complete, qb_nmf)) {
      run <- function(...) {
        briefly(verb(y, "gibbs", control = control(...)))[c("posterior", "trace")]
      }
      expect_equal(run(cluster), run(NULL), tolerance = 1e-12)
    }
  }
  path <- withr::local_tempfile()
  saving <- function() run(cluster, checkpoint = path, checkpoint_seconds = 0)
  expect_identical(saving(), saving())
  expect_true(is_clean(cluster))
})

test_that("the bytes of a sweep do not grow with the ratings", {
  bytes <- 0
  count <- function(shares) bytes <<- c(bytes, sum(lengths(shares)))
  package <- asNamespace("quasibayes")
  hook <- as.call(list(count, quote(shares)))
  suppressMessages(trace("cpp_add_shares", hook, where = package, print = FALSE))
  withr::defer(suppressMessages(untrace("cpp_add_shares", where = package)))
  sent <- function(rows, observed) {
    bytes <<- 0
    y <- low_rank_data(rows, 30, observed = observed)$y
    control <- on_cluster(cluster, iterations = 3, tolerance = 0)
    qb_complete(y, rank = 2, noise = "shared", pattern = FALSE, control = control)
    sum(bytes)
  }
  few <- sent(100, 0.4)
  expect_gt(few, 3 * 2 * 30 * 10 * 8)
  expect_equal(sent(1000, 0.9), few)
})

test_that("shards are read by the workers, whatever their IDs' types", {
  folder <- withr::local_tempdir()
  ratings <- transform(data$ratings, user = paste0("u", user))
  parts <- split(ratings, nchar(ratings$user))
  parts[[1]]$item <- factor(parts[[1]]$item)
  parts[[2]] <- rbind(parts[[2]], NA)
  files <- file.path(folder, 1:2)
  Map(saveRDS, parts, files)
  read <- function(file) {
    writeLines(as.character(Sys.getpid()), paste0(file, ".reader"))
    readRDS(file)
  }
  environment(read) <- baseenv()
  path <- withr::local_tempfile()
  run <- function(...) {
    complete_long(qb_shards(files, read), control = every_sweep(path, cluster = cluster), ...)
  }
  expect_message(fit <- run(), "Worker 2.*Dropped 1 row")
  readers <- as.integer(vapply(paste0(files, ".reader"), readLines, ""))
  expect_identical(readers, unlist(parallel::clusterCall(cluster, Sys.getpid)))
  whole <- complete_long(ratings)
  expect_equal(predict(fit, ratings), predict(whole, ratings), tolerance = 1e-8)
  expect_equal(nobs(fit), nrow(ratings))
  expect_equal(qb_factors(fit), qb_factors(whole), tolerance = 1e-6)
  expect_identical(quietly(run()), fit)
  expect_equal(fitted(quietly(complete_long(qb_shards(files, read)))), unsplit(
    split(fitted(whole), nchar(ratings$user)), rep(1:2, vapply(parts, nrow, 0) - 0:1)
  ))

  uses <- list(fitted, residuals, predict, qb_impute, qb_validate, simulate, generics::augment)
  for (use in uses) expect_error(use(fit), "stayed on the workers")
  here <- quietly(complete_long(qb_shards(files, read), control = every_sweep(path)))
  expect_equal(here$trace, fit$trace, tolerance = 1e-8)
  best <- qb_recommend(fit, "u1")
  expect_identical(nrow(merge(best, ratings)), 0L)
  expect_equal(best$score, qb_recommend(whole, "u1")$score, tolerance = 1e-6)
  saveRDS(parts[[1]][-1, ], files[1])
  expect_error(quietly(run()), "differs in its data")
})

test_that("bad shards and clusters get an error that says what to change", {
  sharded <- function(parts, read = identity, ...) {
    complete_long(qb_shards(parts, read), control = on_cluster(cluster), ...)
  }
  by_item <- split(data$ratings, data$ratings$item %% 2)
  expect_error(sharded(by_item), "more than one part")
  expect_error(
    sharded(
      c("a", "none"),
      function(name) head(data.frame(user = 1, item = 1, rating = 1), sum(name == "a"))
    ),
    "none.* has no rows"
  )
  expect_error(
    qb_complete(scale(rating) ~ user + item, qb_shards(by_item, identity)), "plain column"
  )
  expect_error(sharded(by_item[1]), "1 part for 2 workers")
  expect_error(sharded(by_item, method = "gibbs"), "in one place")
  expect_error(sharded(c("{a}", "b"), stop), "Worker 1 .*\\{a\\}")
  expect_error(sharded(list(by_item[[1]], mtcars)), "Worker 2 .*no column user")
  expect_error(qb_complete(t(1:5), control = on_cluster(cluster)), "smaller cluster")
  expect_error(qb_nmf(volcano, control = on_cluster(cluster)), "only .*gibbs")
  expect_error(qb_control(cluster = 2), "makeCluster")
  expect_error(qb_shards(NULL, identity), "sources")
  expect_true(is_clean(cluster))
})

test_that("an interrupt leaves the cluster ready for the next call", {
  skip_on_os("windows")
  endless <- on_cluster(
    cluster, iterations = 1e6, tolerance = 0, draw_memory = 1e6, progress = FALSE
  )
  for (method in c("vb", "gibbs")) {
    system(sprintf("(sleep 0.7; kill -INT %d)", Sys.getpid()), wait = FALSE)
    stopped <- tryCatch(
      qb_complete(volcano, method, control = endless), interrupt = function(c) TRUE
    )
    expect_true(stopped)
    expect_true(is_clean(cluster))
  }
})
