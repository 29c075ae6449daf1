# The memory limit: requests beyond it are refused before anything is allocated.

memory_limit <- function() {
  check_positive(getOption("quasibayes.memory_limit", 4e9), "options(quasibayes.memory_limit)")
}

bytes_text <- function(bytes) {
  format(structure(bytes, class = "object_size"), units = "auto", standard = "SI")
}

# `what` and `alternative` are plain text.
check_memory <- function(doubles, what, alternative) {
  if (8 * doubles <= memory_limit()) {
    return(invisible())
  }
  abort(
    "{what} needs {bytes_text(8 * doubles)}, above the limit of {bytes_text(memory_limit())}.",
    "{alternative}, or raise {.code options(quasibayes.memory_limit)}."
  )
}
