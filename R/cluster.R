# Calls to the workers of a cluster. R/cluster-worker.R has their side of those calls.
#
# mirai hands each message to whichever worker is next. So all get the same message, or learn their
# place from it, and each reply says whose it is.

# clusterApply() stops at a dead worker, and leaves the others' replies for the next call to
# misread. These are the two steps that it is made of.
parallel_step <- function(name) utils::getFromNamespace(name, "parallel")

is_socket <- function(node) inherits(node$con, "sockconn")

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

send_to <- function(node, message) {
  force(message)
  whole_message(tryCatch(
    {
      parallel_step("sendCall")(node, call_worker, message)
      TRUE
    },
    error = function(error) FALSE
  ))
}

next_reply <- function(node) {
  if (!is_socket(node)) {
    return(parallel_step("recvResult")(node))
  }
  socketSelect(list(node$con))
  whole_message(parallel_step("recvResult")(node))
}

# NULL if the worker has gone. A socket may first hold replies that an interrupt left unread.
receive_from <- function(node, tag) {
  tryCatch(
    repeat {
      reply <- next_reply(node)
      ours <- is.list(reply) && identical(reply[["tag"]], tag)
      if (ours || inherits(reply, c("snow-try-error", "miraiError"))) return(reply)
      if (!is_socket(node)) return(NULL)
    },
    error = function(error) NULL
  )
}

# Sends `message(k)`, which lists serve()'s arguments, to each node k that is not lost. A worker
# that mirai hands a second one turns it down, and it is sent again while all are still there.
call_nodes <- function(roster, message) {
  tag <- c(as.double(Sys.time()), roster$calls <- roster$calls + 1)
  waiting <- which(!roster$lost)
  answers <- list()
  repeat {
    reached <- Filter(function(k) send_to(roster$nodes[[k]], c(list(tag), message(k))), waiting)
    replies <- lapply(roster$nodes[reached], receive_from, tag)
    again <- vapply(replies, function(reply) is.list(reply) && isTRUE(reply$declined), NA)
    answers <- c(answers, Filter(length, replies[!again]))
    waiting <- reached[again]
    if (!any(again) || connections(roster$cluster) < sum(!roster$lost)) {
      return(answers)
    }
  }
}

connections <- function(cluster) {
  if (inherits(cluster, "miraiCluster")) mirai::status(cluster)$connections else length(cluster)
}

exchange <- function(roster, message) {
  replies <- call_nodes(roster, message)
  for (refusal in Filter(is.character, replies)) {
    abort("A worker cannot run quasibayes: {trimws(refusal)}", "Install it on every worker.")
  }
  places <- seq_along(roster$nodes)
  replies <- replies[match(places, vapply(replies, `[[`, 0, "place"))]
  roster$lost <- lengths(replies) == 0
  if (any(roster$lost)) refuse_lost_worker(roster)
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
