# What a process does for a job. Its `state` keeps its `place` in the crew, its `input` and its
# `job`.

take_input <- function(state, input) {
  state$input <- input
  NULL
}

begin_job <- function(state, order) {
  end_job(state)
  state$job <- get(order$maker)(state$input, order$model, order$control)
  NULL
}

end_job <- function(state) {
  if (!is.null(state$job)) cpp_job_release(state$job)
  state$job <- NULL
}

relay_job <- function(state, order) cpp_job_relay(state$job, order)

save_job <- function(state) cpp_job_state(state$job)

resume_job <- function(state, saved) cpp_job_resume(state$job, saved)

cool_job <- function(state, alpha) cpp_job_cool(state$job, alpha)

begin_chains <- function(state, plan, control, processes) {
  ends <- floor(as.double(state$place - 1:0) * control$chains / processes)
  cpp_job_sample(state$job, c(plan, first_chain = ends[1], chains = diff(ends)), control)
}

describe_job <- function(state) cpp_job_result(state$job)

trace_job <- function(state) cpp_job_result(state$job)$trace
