# A worker's side of the calls in R/cluster.R. Its desk lasts from one call to the next.

# This travels with every message, so it is small.
call_worker <- function(...) serve(...)

worker_desk <- new.env()
worker_tags <- new.env()

serve <- function(tag, task, arguments, place = worker_desk$place) {
  if (identical(tag, worker_tags$last)) {
    return(list(tag = tag, declined = TRUE))
  }
  worker_tags$last <- tag
  worker_desk$place <- place
  reply <- list(
    tag = tag, place = place, name = paste("process", Sys.getpid(), "on", Sys.info()[["nodename"]])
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

do_own_part <- function(desk, task, parts) get(task)(desk, parts[[desk$place]])

join_crew <- function(desk, version) {
  own <- getNamespaceVersion("quasibayes")
  if (own != version) abort("It has quasibayes {own}, not {version}. Install the same on each.")
  cpp_has_avx2()
}

leave_crew <- function(desk) {
  end_job(desk)
  rm(list = ls(desk), envir = desk)
  gc()
  NULL
}
