# A matrix fit as a job that goes a few sweeps at a time, here or on a cluster.
#
# A problem has a `maker` of jobs, its `input` and its `model`. Its `shards`, if any, list the row
# slots that each process takes, in the order that it takes them. A crew (R/crew.R) does each task
# of R/job-tasks.R in every process.

# The cluster and the checkpoint move from the control to its `run`, which lasts as long as `frame`.
open_run <- function(control, frame = parent.frame()) {
  check_made_by(control, "control", "qb_control")
  run <- new.env()
  run$path <- control$checkpoint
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
  if (!isTRUE(problem$held)) {
    crew$deal("take_input", function(k) {
      if (control$role == "rows") shard_of(problem$input, problem$shards[[k]]) else problem$input
    })
  }
  crew$hand("begin_job", function(k) {
    list(
      maker = problem$maker, model = shard_model(problem$model, problem$shards[[k]]),
      control = control
    )
  })
  list(crew = crew, shards = problem$shards)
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
  if (is.null(job$shards)) results[[1]] else join_shards(results, job$shards)
}

# Chains from the optimum that `start` controls. `plan(columns)` is told the optimum's columns, and
# gives the `watched` cells, the draws `kept` from each chain, and what else the model needs.
sample_job <- function(problem, control, start, plan) {
  check_memory(
    40 * as.double(control$iterations) * control$chains, "The trace",
    "Lower `iterations` or `chains`"
  )
  job <- open_job(problem, `$<-`(start, "run", control$run), sampling = TRUE)
  columns <- finish_job(job, replace(start, "progress", FALSE))[["columns"]]
  job$crew$ask("begin_chains", plan(columns), without_run(control), job$crew$size)
  finish_job(job, control, sampling = TRUE)
  join_chains(job$crew$ask("describe_job"))
}

pluck <- function(items, ...) lapply(items, `[[`, c(...))

join_chains <- function(results) {
  results <- Filter(function(result) result$posterior$draws > 0, results)
  joined <- results[[1]]
  if (length(results) == 1) {
    return(joined)
  }
  draws <- unlist(pluck(results, "posterior", "draws"))
  joined$posterior$draws <- sum(draws)
  for (side in c("rows", "cols")) {
    joined$posterior[[side]] <- do.call(Map, c(rbind, pluck(results, "posterior", side)))
  }
  joined$trace <- do.call(rbind, pluck(results, "trace"))
  joined$sigma <- do.call(cbind, pluck(results, "sigma"))
  joined$scales <- do.call(cbind, pluck(results, "scales"))
  if (is.null(joined$weights)) {
    return(joined)
  }
  joined$new_rows$laws <- do.call(cbind, pluck(results, "new_rows", "laws"))
  average <- function(...) Reduce(`+`, Map(`*`, list(...), draws / sum(draws)))
  joined$weights <- do.call(Map, c(average, pluck(results, "weights")))
  joined
}
