# What a process does for a job. Its `desk` keeps its `place` in the crew, its `input` and its
# `job`.

take_input <- function(desk, input) {
  desk$input <- input
  NULL
}

begin_job <- function(desk, order) {
  end_job(desk)
  desk$job <- get(order$maker)(desk$input, order$model, order$control)
  NULL
}

end_job <- function(desk) {
  if (!is.null(desk$job)) cpp_job_release(desk$job)
  desk$job <- NULL
}

relay_job <- function(desk, order) cpp_job_relay(desk$job, order)

save_job <- function(desk) cpp_job_state(desk$job)

resume_job <- function(desk, state) cpp_job_resume(desk$job, state)

cool_job <- function(desk, alpha) cpp_job_cool(desk$job, alpha)

begin_chains <- function(desk, plan, control, processes) {
  ends <- floor(as.double(desk$place - 1:0) * control$chains / processes)
  cpp_job_sample(desk$job, c(plan, first_chain = ends[1], chains = diff(ends)), control)
}

describe_job <- function(desk) cpp_job_result(desk$job)
