# Checkpoints. A file is a signature, a checksum, and a serialised list: its `format`, the `fit`
# that it belongs to, the `seed`, the `choices` made before the sweeps, and the job's `state`: for
# each process, the named fields of src/inference/archive.h.

# Raised when the state's layout changes; docs/architecture.md lists the versions.
checkpoint_format <- 4L

checkpoint_signature <- charToRaw("quasibayes checkpoint\n")

checksum_of <- function(bytes) charToRaw(digest::digest(bytes, "xxhash64", serialize = FALSE))

# The run's checkpoint, if there is one. Its choices come first, since they may decide the settings.
load_checkpoint <- function(run) {
  if (!is.null(run$path) && file.exists(run$path)) {
    run$saved <- read_checkpoint(run$path)
    run$choices <- run$saved$choices
  }
}

# Ties the run to a fit, given as a named list of all that decides it, and takes up the state of its
# checkpoint. Returns the control with its seed.
resume_run <- function(control, method, fit) {
  run <- control$run
  # `fit` is then never evaluated, which spares a pass over the data.
  if (is.null(run$path)) {
    return(seeded(control, method))
  }
  # An optimiser can be given more sweeps, but a chain's length decides which draws it keeps.
  decisive <- c(
    if (method == "gibbs") c("iterations", "tolerance"),
    "warmup", "chains", "draw_memory", "batch_size", "kernels"
  )
  run$fit <- c(fit, control[decisive])
  saved <- run$saved
  if (!is.null(saved)) {
    control$seed <- control$seed %||% saved$seed
    present <- c(run$fit[setdiff(names(run$fit), saved$unrecorded)], seed = control$seed)
    check_same_fit(c(saved$fit, seed = saved$seed), present, run$path)
    list2env(list(state = saved$state, saved = NULL), run)
    note("Resuming from {.file {run$path}}.")
  }
  control <- seeded(control, method)
  run$seed <- control$seed
  run$written <- clock()
  control
}

check_same_fit <- function(saved, present, path) {
  settings <- union(names(present), names(saved))
  differs <- Find(function(name) !identical(saved[[name]], present[[name]]), settings)
  if (is.null(differs)) {
    return(invisible())
  }
  had <- saved[[differs]]
  abort(
    "The checkpoint {.file {path}} belongs to a fit that differs in its {.field {differs}}.",
    if (is.numeric(had) || differs == "family") "That fit had {.val {had}}.",
    "Repeat the call that wrote it. To start afresh, delete it or name another file."
  )
}

# What an earlier run chose, or else `value`.
chosen <- function(control, name, value) {
  run <- control$run
  if (is.null(run)) value else run$choices[[name]] <- run$choices[[name]] %||% value
}

read_checkpoint <- function(path) {
  refuse <- function(condition = NULL) {
    abort(
      "{.file {path}} is damaged, unreadable, or not a checkpoint.",
      "It has been left alone. To start afresh, delete it or name another file."
    )
  }
  file <- tryCatch(file(path, "rb"), warning = refuse, error = refuse)
  on.exit(close(file))
  if (!identical(readBin(file, raw(), length(checkpoint_signature)), checkpoint_signature)) refuse()
  checksum <- readBin(file, raw(), 16)
  bytes <- readBin(file, raw(), file.size(path))
  if (!identical(checksum, checksum_of(bytes))) refuse()
  saved <- unserialize(bytes)
  if (saved$format > checkpoint_format) {
    abort(
      "{.file {path}} has format {saved$format}; this quasibayes reads up to {checkpoint_format}.",
      "Update the package to resume it."
    )
  }
  if (saved$format == 2) abort("{.file {path}} has format 2, which no release wrote or reads.")
  if (saved$format == 1) saved <- from_format_1(saved)
  if (saved$format <= 3) from_format_3(saved) else saved
}

# One with no state yet keeps the choices so far, and shows at once if the path cannot be written.
begin_checkpoint <- function(run) {
  if (!is.null(run$path) && is.null(run$state)) write_checkpoint(run, NULL)
}

checkpoint_due <- function(control) {
  !is.null(control$run$path) && clock() - control$run$written >= control$checkpoint_seconds
}

clock <- function() proc.time()[["elapsed"]]

write_checkpoint <- function(run, state) {
  saved <- list(
    format = checkpoint_format, fit = run$fit, seed = run$seed, choices = run$choices, state = state
  )
  bytes <- serialize(saved, NULL, xdr = FALSE)
  failure <- tryCatch(
    replace_file(run$path, bytes), warning = conditionMessage, error = conditionMessage
  )
  run$written <- clock()
  if (is.null(failure) || isTRUE(run$warned)) {
    return(invisible())
  }
  run$warned <- TRUE
  warn("The checkpoint {.file {run$path}} could not be written: {failure}.", "The fit goes on.")
}

# A rename is atomic, so a kill at any moment leaves the old file or the new one. Each process has
# a draft of its own, in case two fits share a path.
replace_file <- function(path, bytes) {
  if (!dir.exists(dirname(path))) stop("its folder does not exist")
  draft <- paste0(path, ".", Sys.getpid(), ".part")
  on.exit(unlink(draft))
  header <- c(checkpoint_signature, checksum_of(bytes))
  local({
    out <- withr::local_connection(file(draft, "wb"))
    writeBin(header, out)
    writeBin(bytes, out)
  })
  if (file.size(draft) != length(header) + length(bytes)) stop("the disk is full")
  file.rename(draft, path)
  NULL
}
