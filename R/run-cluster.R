# Calls to the workers of a cluster. R/run-cluster-worker.R has their side of those calls.
#
# They all go through parallel::clusterApply(). A `roster` has the `cluster`, its workers' `names`,
# and which of them are `lost`. mirai hands each message to whichever worker is next, so each reply
# says whose it is, and a worker declines a message that it has had already or that is another's.

is_mirai <- function(cluster) inherits(cluster, "miraiCluster")

# A message that is cut in two leaves both ends waiting for ever, so an interrupt is held until the
# `transfer` is over. suspendInterrupts() would not do: R lifts it whenever it waits on a socket.
# A second interrupt goes through, as the way out when the other end has stalled.
whole_message <- function(transfer) {
  held <- NULL
  hold <- function(condition) {
    if (is.null(held)) {
      held <<- condition
      tryInvokeRestart("resume")
    }
  }
  value <- withCallingHandlers(transfer, interrupt = hold)
  if (!is.null(held)) {
    signalCondition(held)
    invokeRestart("abort")
  }
  value
}

# The replies to a message for each of the first workers, or else the error.
one_round <- function(cluster, messages) {
  tryCatch(parallel::clusterApply(cluster, messages, call_worker), error = identity)
}

# Is the worker there? clusterApply() stops at a dead worker or an interrupt, and leaves replies for
# the next call to misread. So this has a token echoed, and discards all that comes before it.
caught_up <- function(cluster, k) {
  token <- list("quasibayes", as.double(Sys.time()))
  is_token <- function(value) identical(value, token)
  tryCatch(
    {
      heard <- parallel::clusterCall(cluster[k], identity, token)
      while (!any(vapply(heard, is_token, NA))) heard <- unserialize(cluster[[k]]$con)
      TRUE
    },
    error = function(error) FALSE
  )
}

# No worker has the place 0, so each declines this and gives its own.
roll_message <- list(NULL, "", list(), to = 0)

# The places of mirai's workers, in the order that it serves them. None if the call fails.
roll_call <- function(roster) {
  count <- connections(roster$cluster)
  replies <- if (count > 0) one_round(roster$cluster, rep(list(roll_message), count))
  if (inherits(replies, "error")) double() else vapply(replies, `[[`, 0, "place")
}

find_lost <- function(roster) {
  places <- seq_along(roster$lost)
  if (!is_mirai(roster$cluster)) {
    there <- Filter(function(k) caught_up(roster$cluster, k), places[!roster$lost])
    roster$lost <- !places %in% there
  } else if (all(nzchar(roster$names))) {
    # The first call may still be handed to a worker that has just died.
    roster$lost <- !places %in% c(roll_call(roster), roll_call(roster))
  } else {
    roster$lost <- places > connections(roster$cluster)
  }
}

# Makes `calls` to the workers. If they are cut short the roster is `broken`, and takes no more.
in_one_piece <- function(roster, calls) {
  whole_message({
    roster$broken <- TRUE
    force(calls)
    roster$broken <- FALSE
    calls
  })
}

# Sends `message(k)`, which lists serve()'s arguments, for each worker k that is not lost. Only an
# `addressed` one is sure to reach worker k. Returns the replies in any order, or else the error.
call_nodes <- function(roster, message, addressed = FALSE) {
  tag <- c(as.double(Sys.time()), roster$calls <- roster$calls + 1)
  living <- which(!roster$lost)
  messages <- lapply(living, function(k) c(list(tag), message(k), if (addressed) list(to = k)))
  in_one_piece(roster, {
    replies <- if (is_mirai(roster$cluster)) {
      call_mirai(roster, messages, addressed)
    } else {
      one_round(roster$cluster[living], messages)
    }
    if (inherits(replies, "error")) find_lost(roster)
    replies
  })
}

# mirai serves its workers in turn, so addressed messages go in the order of a roll call, and each
# usually travels once. What is declined is sent again.
call_mirai <- function(roster, messages, addressed) {
  waiting <- seq_along(messages)
  answers <- list()
  while (length(waiting) > 0) {
    if (connections(roster$cluster) < length(messages)) {
      return(simpleError("Its connection has closed."))
    }
    turns <- if (addressed) roll_call(roster) else waiting
    if (length(turns) == 0) {
      return(simpleError("It does not answer."))
    }
    round <- lapply(turns, function(k) if (k %in% waiting) messages[[k]] else roll_message)
    replies <- one_round(roster$cluster, round)
    if (inherits(replies, "error")) {
      return(replies)
    }
    taken <- !vapply(replies, function(reply) isTRUE(reply$declined), NA)
    answers <- c(answers, replies[taken])
    waiting <- setdiff(waiting, turns[taken])
  }
  answers
}

connections <- function(cluster) {
  if (is_mirai(cluster)) mirai::status(cluster)$connections else length(cluster)
}

exchange <- function(roster, message, addressed = FALSE) {
  replies <- if (!any(roster$lost)) call_nodes(roster, message, addressed)
  if (any(roster$lost)) refuse_lost_worker(roster)
  if (inherits(replies, "error")) {
    abort(
      "A worker cannot run quasibayes: {trimws(conditionMessage(replies))}",
      "Install it on every worker."
    )
  }
  places <- seq_along(roster$lost)
  replies <- replies[match(places, vapply(replies, `[[`, 0, "place"))]
  roster$names <- vapply(replies, `[[`, "", "name")
  Map(open_reply, replies, worker_title(roster, places), USE.NAMES = FALSE)
}

# mirai would give an absent worker's messages to the others, or wait for ever.
check_connected <- function(cluster) {
  connected <- connections(cluster)
  if (connected < length(cluster)) {
    abort(
      "The cluster has connections to only {connected} of its {length(cluster)} workers.",
      "Wait for the rest, or start a new cluster.",
      class = "qb_lost_worker"
    )
  }
}

worker_title <- function(roster, k) {
  paste0("Worker ", k, ifelse(nzchar(roster$names[k]), paste0(" (", roster$names[k], ")"), ""))
}

refuse_lost_worker <- function(roster) {
  abort(
    "{worker_title(roster, which(roster$lost)[1])} has died, or cannot be reached.",
    "Start a new cluster. With {.code qb_control(checkpoint = )}, the same call resumes there.",
    class = "qb_lost_worker"
  )
}

open_reply <- function(reply, title) {
  for (text in reply$notes) note("{title}: {trimws(text)}")
  for (text in reply$warnings) warn("{title}: {text}")
  if (isTRUE(reply$breakdown)) stop(errorCondition(reply$error, class = "std::range_error"))
  if (!is.null(reply$error)) abort("{title}: {reply$error}")
  reply$value
}
