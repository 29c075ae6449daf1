# A factor fit as a job that goes a few sweeps at a time, here or on a cluster.
#
# A problem has a `maker` of jobs, its `input` and its `model`. Its `shards`, if any, list the row
# slots that each process takes, in the order that it takes them, and its `dealer` then has three
# functions: a shard's `input` and `model`, and one to `join` the results. `join_chains(joined,
# results)` may join what only its model's chains have. A crew (R/run-cluster-crew.R) does each task
# of R/run-job-tasks.R in every process.

# The cluster and the checkpoint move from the control to its `run`, which lasts as long as `frame`.
open_run <- function(control, frame = parent.frame()) {
  check_made_by(control, "control", "qb_control")
  run <- new.env()
  run$path <- control$checkpoint
  load_checkpoint(run)
  if (!is.null(control$cluster)) run$crew <- cluster_crew(control$cluster, frame)
  replace(control, c("cluster", "checkpoint", "run"), list(NULL, NULL, run))
}

without_run <- function(control) `$<-`(control, "run", NULL)

worker_count <- function(control) control$run$crew$size %||% 1L

open_job <- function(problem, control, sampling = FALSE, frame = parent.frame()) {
  begin_checkpoint(control$run)
  crew <- if (sampling || !is.null(problem$shards)) control$run$crew
  control <- without_run(control)
  control$role <- if (is.null(crew)) "alone" else if (sampling) "chains" else "rows"
  if (isTRUE(crew$mixed)) control$kernels <- "portable"
  crew <- crew %||% lone_crew(frame)
  if (!isTRUE(problem$on_workers)) {
    crew$deal("take_input", function(k) {
      own_part(problem, "input", if (control$role == "rows") k)
    })
  }
  crew$hand("begin_job", function(k) {
    list(maker = problem$maker, model = own_part(problem, "model", k), control = control)
  })
  list(crew = crew, shards = problem$shards, dealer = problem$dealer)
}

own_part <- function(problem, name, k) {
  if (is.null(problem$shards) || is.null(k)) {
    return(problem[[name]])
  }
  problem$dealer[[name]](problem[[name]], problem$shards[[k]])
}

# Runs the job's loop to its end, and returns the last row of the optimiser's trace.
finish_job <- function(job, control, sampling = FALSE) {
  run <- control$run
  if (!is.null(run$state)) job$crew$hand("resume_job", function(k) own_state(run$state, job, k))
  if (!is.null(run)) run$state <- NULL
  slice <- min(0.2, if (!is.null(run$path)) control$checkpoint_seconds)
  run_core(function(report) {
    repeat {
      progress <- job$crew$advance(slice)
      if (all(vapply(progress, `[[`, NA, "finished"))) {
        return(progress[[1]]$latest[1, ])
      }
      sweeps <- vapply(progress, `[[`, 0, "sweeps")
      report(if (sampling) sum(sweeps) else sweeps[1])
      if (checkpoint_due(control)) write_checkpoint(run, job_state(job))
    }
  }, control, sampling)
}

# A state for each process, or one for all the shards.
job_state <- function(job) {
  states <- job$crew$ask("save_job")
  if (is.null(job$shards)) {
    return(states)
  }
  list(list(shared = states[[1]]$shared, by_row = join_tables(pluck(states, "by_row"), job$shards)))
}

own_state <- function(states, job, k) {
  if (is.null(job$shards)) {
    return(states[[k]])
  }
  list(shared = states[[1]]$shared, by_row = select_slots(states[[1]]$by_row, job$shards[[k]]))
}

optimise_job <- function(problem, control) {
  job <- open_job(problem, control)
  finish_job(job, control)
  job_optimum(job)
}

job_optimum <- function(job) {
  results <- job$crew$ask("describe_job")
  if (is.null(job$shards)) results[[1]] else job$dealer$join(results, job$shards)
}

# Chains from the optimum that `start` controls. `plan(columns)` is told the optimum's columns, and
# gives the `watched` cells, the draws `kept` from each chain, and what else the model needs.
# `rounds` are controls that double in length up to `control`. The chains stop after the first in
# which they settle, and keep only the draws of that round. The result has its `control`.
sample_job <- function(problem, control, start, plan, rounds = list(control)) {
  check_sampler_memory(control)
  job <- open_job(problem, `$<-`(start, "run", control$run), sampling = TRUE)
  columns <- finish_job(job, replace(start, "progress", FALSE))[["columns"]]
  plan <- plan(columns)
  rounds <- Filter(function(round) round$iterations - round$warmup >= plan$kept, rounds)
  if (length(rounds) > 1) plan$turn <- rounds[[1]]$iterations
  control <- run_rounds(job, plan, rounds)
  c(join_chains(job$crew$ask("describe_job"), problem$join_chains), list(control = control))
}

run_rounds <- function(job, plan, rounds) {
  run <- rounds[[1]]$run
  for (round in seq(run$choices$round %||% 1, length(rounds))) {
    control <- rounds[[round]]
    if (round > 1 && !is.null(run)) run$choices$round <- round
    unkept <- max(control$warmup, if (round > 1) rounds[[round - 1]]$iterations)
    keeping <- replace(without_run(control), "warmup", unkept)
    job$crew$ask("begin_chains", plan, keeping, job$crew$size)
    finish_job(job, control, sampling = TRUE)
    if (round == length(rounds) || has_settled(job_trace(job), control, factor_chains)) break
  }
  control
}

job_trace <- function(job) do.call(rbind, Filter(length, job$crew$ask("trace_job")))

join_chains <- function(results, join_own) {
  if (length(results) > 1) results <- Filter(function(result) result$posterior$draws > 0, results)
  joined <- results[[1]]
  if (length(results) == 1) {
    return(joined)
  }
  joined$posterior$draws <- sum(unlist(pluck(results, "posterior", "draws")))
  joined$posterior$modes <- lapply(
    1:2, function(k) do.call(Map, c(rbind, result_modes(results, k)))
  )
  joined$trace <- do.call(rbind, pluck(results, "trace"))
  joined$sigma <- do.call(cbind, pluck(results, "sigma"))
  join_own(joined, results)
}

# Each part has a column for each slot of its shard, and perhaps a last one for the prior.
in_slot_order <- function(parts, shards) {
  if (is.null(parts[[1]])) {
    return(NULL)
  }
  spare <- ncol(parts[[1]]) - length(shards[[1]])
  whole <- matrix(0, nrow(parts[[1]]), sum(lengths(shards)) + spare)
  for (k in seq_along(parts)) whole[, c(shards[[k]], rep(ncol(whole), spare))] <- parts[[k]]
  whole
}

# The same for a list of such matrices from each shard.
join_tables <- function(parts, shards) {
  do.call(Map, c(function(...) in_slot_order(list(...), shards), parts))
}

result_modes <- function(results, k) lapply(results, function(result) result$posterior$modes[[k]])
