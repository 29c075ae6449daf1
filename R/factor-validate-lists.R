# A validation's scores of each row's ten best columns.

# A list means nothing for a series, for columns with their own units, or for a matrix of
# measurements.
are_ratings <- function(fit) {
  data <- fit$data
  !fit$settings$scale && !has_order(
    fit$posterior
  ) && (data$source != "dense" || has_few_values(data))
}

# With a `span` of seconds, the columns that were most popular over the last such are a baseline
# too.
ranking_table <- function(refit, held, span) {
  if (!are_ratings(refit)) {
    return(NULL)
  }
  # Every click is a hit, and of values only the high ones.
  valued <- !isTRUE(engine_of(refit)$merges_repeats)
  if (valued) held <- cells_at(held, held$value >= liked_value(refit, NULL))
  if (cell_count(held) == 0) {
    return(NULL)
  }
  request <- held_out_request(refit$data, held)
  scores_by <- function(by) {
    list_scores(best_columns(refit, request, listed_count(request), by)$columns, request)
  }
  # Where most cells are observed, there is little choice to learn from.
  chooses <- valued && refit$nobs < prod(used_sizes(refit$data)) / 2
  scores <- c(
    list(fit = scores_by("mean")), if (chooses) list(likely = scores_by("likely")),
    list(most_popular = mean_list_scores(popularity(refit$data), request, refit$control)),
    if (!is.null(span)) {
      list(
        recently_popular = mean_list_scores(popularity(refit$data, span), request, refit$control)
      )
    }
  )
  data.frame(model = names(scores), do.call(rbind, lapply(scores, list2DF)), row.names = NULL)
}
