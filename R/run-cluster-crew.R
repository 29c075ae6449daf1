# The processes that do a fit's tasks: this one alone, or the workers of a cluster.
#
# `ask(task, ...)` does a task in each, and lists the answers in order. `hand(task, part)` gives
# process k the argument `part(k)`. `deal()` does too, but may number the processes anew.
# `advance(seconds)` lists the progress of each one's job.

lone_crew <- function(frame) {
  state <- list2env(list(place = 1L))
  withr::defer(end_job(state), frame)
  ask <- function(task, ...) list(get(task)(state, ...))
  hand <- function(task, part) ask(task, part(1))
  list(
    size = 1L, ask = ask, hand = hand, deal = hand,
    advance = function(seconds) list(cpp_job_advance(state$job, seconds))
  )
}

cluster_crew <- function(cluster, frame) {
  check_connected(cluster)
  size <- length(cluster)
  roster <- list2env(
    list(cluster = cluster, names = character(size), lost = logical(size), calls = 0)
  )
  in_one_piece(roster, find_lost(roster))
  withr::defer(dismiss_crew(roster), frame)
  ask <- function(task, ...) {
    message <- list(task, list(...))
    exchange(roster, function(k) message)
  }
  deal <- function(task, part) exchange(roster, function(k) list(task, list(part(k)), k))
  hand <- function(task, part) exchange(roster, function(k) list(task, list(part(k))), TRUE)
  kernels <- unlist(deal("join_crew", function(k) getNamespaceVersion("quasibayes")))
  list(
    size = size, mixed = any(kernels != kernels[1]), ask = ask, hand = hand, deal = deal,
    advance = function(seconds) advance_workers(ask, seconds)
  )
}

dismiss_crew <- function(roster) {
  # A worker whose death went unnoticed spoils the first attempt.
  for (attempt in 1:2) {
    if (roster$broken || all(roster$lost)) break
    if (!inherits(call_nodes(roster, function(k) list("leave_crew", list())), "error")) break
  }
}

# Adds up the workers' shares, and hands back the totals, until they have all made their sweeps.
advance_workers <- function(ask, seconds) {
  answers <- ask("relay_job", list(seconds = seconds))
  repeat {
    while (any(vapply(answers, function(answer) isTRUE(answer$busy), NA))) {
      later <- ask("relay_job", list())
      answers[lengths(later) > 0] <- later[lengths(later) > 0]
    }
    shares <- Filter(length, lapply(answers, `[[`, "share"))
    if (length(shares) == 0) break
    if (length(shares) < length(answers)) refuse_disagreement()
    answers <- ask("relay_job", list(total = cpp_add_shares(shares, answers[[1]]$rough)))
  }
  latest <- vapply(answers, function(answer) answer$latest[1], 0)
  # Workers that each have all the data go at their own pace, so only the ends can be compared.
  finished <- all(vapply(answers, `[[`, NA, "finished"))
  if (finished && diff(range(latest)) > 1e-6 * max(abs(latest), 1)) refuse_disagreement()
  answers
}

refuse_disagreement <- function() {
  abort(
    "The workers have come to different fits.",
    "Install the same build of quasibayes on each, on machines of one kind."
  )
}
