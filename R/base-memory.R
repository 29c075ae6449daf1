# The memory limit: requests beyond it are refused before anything is allocated.

memory_limit <- function() {
  check_positive(getOption("quasibayes.memory_limit", 4e9), "options(quasibayes.memory_limit)")
}

# With as many digits as it takes to tell the sizes apart.
bytes_texts <- function(bytes) {
  for (digits in 1:9) {
    text <- vapply(bytes, function(size) {
      size <- structure(size, class = "object_size")
      format(size, units = "auto", standard = "SI", digits = digits)
    }, "")
    if (!anyDuplicated(text)) break
  }
  text
}

# `what` and `alternative` are plain text.
check_memory <- function(doubles, what, alternative) {
  if (8 * doubles <= memory_limit()) {
    return(invisible())
  }
  sizes <- bytes_texts(c(8 * doubles, memory_limit())) # nolint: object_usage_linter.
  abort(
    "{what} needs {sizes[1]}, above the limit of {sizes[2]}.",
    "{alternative}, or raise {.code options(quasibayes.memory_limit)}."
  )
}

# A sampler of factors keeps a trace of every sweep, and at least two draws from each chain. This
# needs only what the user asked for, so it can come before the fit that starts the chains.
check_sampler_memory <- function(control, lines = 0, rank = NULL) {
  sweeps <- max(control$iterations %||% (2 * control$warmup), 1)
  check_memory(40 * sweeps * control$chains, "The trace", "Lower `iterations` or `chains`")
  least <- replace(control, c("iterations", "warmup"), list(2, 0))
  invisible(draws_to_keep(least, max(lines * rank, 1)))
}

# Calls `f(block)` on runs of the numbers up to `count`, each of which takes `width` doubles. R lets
# garbage grow with the memory in use, so beside a large result it is collected as it is made.
each_block <- function(count, width, f) {
  size <- max(1, floor(min(2e6, memory_limit() / 200) / max(width, 1)))
  starts <- seq(1, by = size, length.out = ceiling(count / size))
  for (start in starts) {
    f(start:min(count, start + size - 1))
    if (as.double(count) * width > memory_limit() / 40) gc(full = FALSE)
  }
}

# Stacks `f(rows)` over blocks of rows.
by_blocks <- function(count, width, f) {
  parts <- if (count == 0) list(f(integer())) else list()
  each_block(count, width, function(rows) parts[[length(parts) + 1]] <<- f(rows))
  do.call(rbind, parts)
}
