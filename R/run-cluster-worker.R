# A worker's side of the calls in R/run-cluster.R. Its state lasts from one call to the next.

# This travels with every message, so it is small.
call_worker <- function(message) do.call(serve, message, quote = TRUE)

worker_state <- new.env()
worker_tags <- new.env()

serve <- function(tag, task, arguments, place = worker_state$place, to = NULL) {
  if (identical(tag, worker_tags$last) || !is.null(to) && !isTRUE(to == place)) {
    return(list(declined = TRUE, place = worker_state$place %||% 0))
  }
  worker_tags$last <- tag
  worker_state$place <- place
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
      do.call(get(task), c(worker_state, arguments), quote = TRUE),
      message = collect("notes", "muffleMessage"), warning = collect("warnings", "muffleWarning")
    )),
    error = function(error) {
      list(error = conditionMessage(error), breakdown = inherits(error, "std::range_error"))
    },
    interrupt = function(condition) list(error = "It was interrupted.")
  )
  c(reply, outcome)
}

join_crew <- function(state, version) {
  own <- getNamespaceVersion("quasibayes")
  if (own != version) abort("It has quasibayes {own}, not {version}. Install the same on each.")
  cpp_best_kernels()
}

leave_crew <- function(state) {
  end_job(state)
  rm(list = ls(state), envir = state)
  gc()
  NULL
}
