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

# Stacks `f(rows)` over blocks of rows, each of a few million numbers when a row takes `width`.
by_blocks <- function(count, width, f) {
  blocks <- split(seq_len(count), seq_len(count) %/% ceiling(4e6 / width))
  do.call(rbind, unname(lapply(if (count == 0) list(integer()) else blocks, f)))
}
