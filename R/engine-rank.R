# The limits on a factor fit's rank, and the note on where it ended.

check_ranks <- function(max_rank, rank) {
  if (!is.null(max_rank) && !is.null(rank)) {
    abort("Give {.arg rank} to fix the rank or {.arg max_rank} to limit it, not both.")
  }
  list(
    max_rank = check_optional(max_rank, check_count, "max_rank", min = 0),
    rank = check_optional(rank, check_count, "rank", min = 0)
  )
}

# The most components that a fit may have. `doubles(rank)` is the working memory at a rank.
rank_ceiling <- function(settings, data, doubles, default = Inf) {
  smaller <- min(used_sizes(data))
  if (!is.null(settings$rank) && settings$rank > smaller) {
    abort(
      "{.arg rank} is {settings$rank}, but the observed matrix's smaller side is {smaller}.",
      "Lower it, or leave it out to have the rank found."
    )
  }
  asked <- settings$rank %||% settings$max_rank
  ceiling <- if (is.null(asked)) {
    max(1, sum(8 * doubles(as.double(seq_len(min(smaller, default)))) <= memory_limit()))
  } else {
    min(asked, smaller)
  }
  check_memory(doubles(ceiling), paste("A fit of rank", ceiling), "Lower the rank")
  ceiling
}

note_rank <- function(fit, ceiling, default = Inf) {
  if (!is.null(fit$settings$rank)) {
    return(invisible())
  }
  # A ceiling of 0 that nobody asked for means that the data are all 0.
  is_limit <- ceiling > 0 || !is.null(fit$settings$max_rank)
  if (is_limit && factor_rank(fit) == ceiling && ceiling < engine_of(fit)$highest_rank(fit$data)) {
    note(
      "The rank reached its ceiling of {ceiling}, and the data may hold more.",
      if (is.null(fit$settings$max_rank) && ceiling < default) {
        "Raise {.code options(quasibayes.memory_limit)} to allow more."
      } else {
        "Raise {.arg max_rank} to allow more."
      }
    )
  } else if (factor_rank(fit) == 0) {
    note(
      "The rank is 0: no component stands out from the noise.",
      if (fit$settings$alpha < 1) "An {.arg alpha} nearer to 1 keeps weaker components."
    )
  }
}

shorter_side <- function(data) min(used_sizes(data))
