# Calls to the workers of a cluster, and their side of those calls.
#
# mirai hands each message to whichever worker is next. So all get the same message, or learn their
# place from it, and each reply says whose it is.

# clusterApply() stops at a dead worker, and leaves the others' replies for the next call to
# misread. These are the two steps that it is made of.
parallel_step <- function(name) utils::getFromNamespace(name, "parallel")

# An interrupt must not cut a message in two.
send_to <- function(node, message) {
  force(message)
  suspendInterrupts(tryCatch(
    {
      parallel_step("sendCall")(node, call_worker, message)
      TRUE
    },
    error = function(error) FALSE
  ))
}

# NULL if the worker has gone.
receive_from <- function(node) {
  tryCatch(
    {
      if (inherits(node$con, "sockconn")) socketSelect(list(node$con))
      reply <- suspendInterrupts(parallel_step("recvResult")(node))
      if (is.list(reply) || is.character(reply)) reply
    },
    error = function(error) NULL
  )
}

exchange <- function(line, message) {
  places <- seq_along(line$nodes)
  sent <- vapply(places, function(k) send_to(line$nodes[[k]], message(k)), NA)
  replies <- Filter(length, lapply(line$nodes[sent], receive_from))
  for (refusal in Filter(is.character, replies)) {
    abort("A worker cannot run quasibayes: {trimws(refusal)}", "Install it on every worker.")
  }
  replies <- replies[match(places, vapply(replies, `[[`, 0, "place"))]
  line$lost <- lengths(replies) == 0
  if (any(line$lost)) refuse_lost_worker(line)
  line$names <- vapply(replies, `[[`, "", "name")
  Map(open_reply, replies, worker_title(line, places), USE.NAMES = FALSE)
}

worker_title <- function(line, k) {
  paste0("Worker ", k, ifelse(nzchar(line$names[k]), paste0(" (", line$names[k], ")"), ""))
}

refuse_lost_worker <- function(line) {
  abort(
    "{worker_title(line, which(line$lost)[1])} has died, or cannot be reached.",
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

# Clears the workers' desks, and reads past any replies that an interrupt left waiting.
dismiss_workers <- function(line) {
  nodes <- line$nodes[!line$lost]
  for (node in Filter(function(node) send_to(node, list("leave_crew", list())), nodes)) {
    repeat {
      reply <- receive_from(node)
      if (!is.list(reply) || identical(reply$value, "left")) break
    }
  }
}

# This travels with every message, so it is small.
call_worker <- function(...) serve(...)

worker_desk <- new.env()

serve <- function(task, arguments, place = worker_desk$place) {
  worker_desk$place <- place
  reply <- list(
    place = place, name = paste("process", Sys.getpid(), "on", Sys.info()[["nodename"]])
  )
  collect <- function(field, restart) {
    function(condition) {
      reply[[field]] <<- c(reply[[field]], conditionMessage(condition))
      tryInvokeRestart(restart)
    }
  }
  outcome <- tryCatch(
    list(value = withCallingHandlers(
      do.call(get(task), c(worker_desk, arguments), quote = TRUE),
      message = collect("notes", "muffleMessage"), warning = collect("warnings", "muffleWarning")
    )),
    error = function(error) {
      list(error = conditionMessage(error), breakdown = inherits(error, "std::range_error"))
    },
    interrupt = function(condition) list(error = "It was interrupted.")
  )
  c(reply, outcome)
}

join_crew <- function(desk, version) {
  own <- getNamespaceVersion("quasibayes")
  if (own != version) abort("It has quasibayes {own}, not {version}. Install the same on each.")
  cpp_has_avx2()
}

leave_crew <- function(desk) {
  end_job(desk)
  rm(list = ls(desk), envir = desk)
  gc()
  "left"
}
