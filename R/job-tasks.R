# What a process does for a job. Its `desk` keeps its `place` in the crew, its `input`, its `job`
# and, if the rows are sharded, their `slots`.

take_input <- function(desk, input) {
  desk$input <- input
  NULL
}

begin_job <- function(desk, problem, control) {
  end_job(desk)
  desk$slots <- problem$shards[[desk$place]]
  desk$job <- get(problem$maker)(desk$input, problem$model, control, desk$slots)
  NULL
}

end_job <- function(desk) {
  if (!is.null(desk$job)) cpp_job_release(desk$job)
  desk$job <- NULL
}

relay_job <- function(desk, order) cpp_job_relay(desk$job, order)

save_job <- function(desk) cpp_job_state(desk$job)

resume_job <- function(desk, states) {
  state <- states[[min(desk$place, length(states))]]
  if (!is.null(desk$slots)) state$by_row <- select_slots(state$by_row, desk$slots)
  cpp_job_resume(desk$job, state)
}

cool_job <- function(desk, alpha) cpp_job_cool(desk$job, alpha)

begin_chains <- function(desk, plan, control, processes) {
  ends <- floor(as.double(desk$place - 1:0) * control$chains / processes)
  cpp_job_sample(desk$job, c(plan, first_chain = ends[1], chains = diff(ends)), control)
}

describe_job <- function(desk) cpp_job_result(desk$job)
