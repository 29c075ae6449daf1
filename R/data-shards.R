#' Data that the workers read for themselves
#'
#' Use it when a table of ratings is too large for one R process. Save the table in parts, the
#' *shards*, and give `qb_shards(files, read)` to [qb_complete()] as its `data`, with a `cluster` in
#' [qb_control()]. Each *worker*, a process of the cluster, then reads its share of the parts, and
#' none holds all the observations. Without a cluster the parts are read here, and joined.
#'
#' @details
#' Split the table by its row ID, such as the user: all of a row's observations must be in one part.
#' There must be at least as many parts as workers, and they are dealt out in turn. Every `family`
#' reads shards, with no `weights` or `time`. If the values are labels, `read` should return them as
#' a factor with the same levels in every part.
#'
#' [qb_nmf()] takes shards as its `x`. Each part is then a matrix, dense or sparse, with some of the
#' rows and all the columns, and the parts are stacked in order. On a cluster it needs a `family`
#' other than the Gaussian, and [fitted()] still gives the whole matrix.
#'
#' On a cluster the observations stay on the workers, so the fit has none. [predict()] needs
#' `newdata`; [fitted()], [residuals()], [simulate()], [qb_impute()], [qb_validate()] and plots of
#' the data are refused. It does keep which cells were observed, so that [qb_recommend()] leaves
#' them out. The sampler, `alpha = "auto"` and `scale = TRUE` need the data in one place. For clicks
#' `"auto"` is the default, so give `alpha`, as [qb_clicks] describes.
#'
#' @param sources A vector or a list with one entry for each part, such as the names of files.
#' @param read A function that takes one entry of `sources` and returns a data frame, or for
#'   [qb_nmf()] a matrix. It runs on the workers, which do not see your workspace. An interrupt
#'   waits for it to return.
#' @return A list of class `qb_shards`.
#' @examples
#' files <- tempfile(c("odd", "even"), fileext = ".csv")
#' parts <- split(ChickWeight, as.integer(ChickWeight$Chick) %% 2)
#' for (k in 1:2) write.csv(parts[[k]], files[k])
#'
#' cluster <- parallel::makeCluster(2)
#' qb_complete(
#'   weight ~ Chick + Time, qb_shards(files, read.csv),
#'   control = qb_control(threads = 1, cluster = cluster, tolerance = 0.05)
#' )
#' parallel::stopCluster(cluster)
#' unlink(files)
#' @export
qb_shards <- function(sources, read) {
  if (!(is.atomic(sources) || is.list(sources)) || is.data.frame(sources) || length(sources) == 0) {
    refuse_argument(sources, "sources", "a vector or a list with an entry for each part")
  }
  structure(list(sources = sources, read = check_function(read, "read")), class = "qb_shards")
}

# The observed cells of a long table or of its shards.
table_cells <- function(formula, data, method, settings, control, reading) {
  if (!inherits(data, "qb_shards")) {
    return(long_cells(formula, data, reading))
  }
  if (length(reading$extras) > 0) {
    abort("{.fn qb_shards} is read with no {.arg weights} or {.arg time}.", "Give a data frame.")
  }
  if (length(formula) == 3 && !is.name(formula[[2]])) {
    abort("With {.fn qb_shards} the response must be a plain column. Transform it in {.arg read}.")
  }
  order <- list(
    shards = data, formula = formula, family = settings$family, merged = reading$merges_repeats,
    fingerprinted = !is.null(control$run$path)
  )
  if (is.null(control$run$crew)) {
    return(read_cells(order))
  }
  check_dealt_settings(method, settings, order$merged)
  worker_cells(order, control$run$crew)
}

check_dealt_settings <- function(method, settings, clicks) {
  if (method == "gibbs" || settings$alpha == "auto" || settings$scale) {
    abort(
      'The sampler, {.code alpha = "auto"} and {.code scale = TRUE} need the data in one place.',
      "Give a data frame, not {.fn qb_shards}.",
      if (clicks) "Or set {.arg alpha}: about 0.35 is usual."
    )
  }
}

# The `fingerprint` is taken part by part, so that it is the same however they are dealt.
read_cells <- function(order) {
  shards <- order$shards
  formula <- order$formula
  columns <- unique(c(formula_columns(formula), all.vars(formula)))
  parts <- lapply(seq_along(shards$sources), function(k) {
    part <- shards$read(shards$sources[[k]])
    check_columns(part, columns, "read()")
    as.data.frame(part)[columns]
  })
  if (all(vapply(parts, nrow, 0) == 0)) {
    abort("The part {.val {format(shards$sources[1])}} has no rows. Leave it out.")
  }
  data <- long_cells(formula, bind_parts(parts, formula), list(family = order$family))
  if (order$fingerprinted) {
    data$fingerprint <- vapply(parts, function(part) toString(fingerprint(part)), "")
  }
  data
}

# Files of one table may be read with different types, which rbind() would garble.
bind_parts <- function(parts, formula) {
  if (length(parts) == 1) {
    return(parts[[1]])
  }
  list2DF(lapply(stats::setNames(nm = names(parts[[1]])), function(name) {
    columns <- lapply(parts, `[[`, name)
    if (name %in% formula_columns(formula)) {
      return(joined_ids(columns, name))
    }
    join_alike(columns, function(values) as_numbers(values, name))
  }))
}

# A part that was read as numbers has lost whatever zeros its IDs began with.
joined_ids <- function(parts, column) {
  text <- vapply(parts, is_text, NA)
  labels <- if (!all(text)) unlist(lapply(parts[text], function(ids) text_labels(unique(ids))))
  padded <- setdiff(labels, without_leading_zeros(labels))
  if (length(padded) > 0) {
    abort(
      "{.field {column}} is text such as {.val {padded[1]}} in one part, and numbers in another.",
      "Numbers lose their leading zeros. Have {.arg read} keep it as text, by {.code colClasses}."
    )
  }
  join_alike(parts, function(ids) id_labels(ids, column))
}

join_alike <- function(vectors, convert) {
  alike <- length(unique(lapply(vectors, class))) == 1
  do.call(c, unname(if (alike) vectors else lapply(vectors, convert)))
}

# The worker that reads each part.
part_turns <- function(shards, crew) {
  count <- length(shards$sources)
  if (count < crew$size) {
    abort("With {counted(count, 'part')} for {crew$size} workers, some have no data.")
  }
  rep_len(seq_len(crew$size), count)
}

deal_parts <- function(crew, task, order, turns) {
  crew$deal(task, function(k) {
    order$shards$sources <- order$shards$sources[turns == k]
    order
  })
}

# Like long_cells(), but for the cells themselves, which the workers hold. A family that is not
# Gaussian gets their cell_sample().
worker_cells <- function(order, crew) {
  order$formula <- detached_formula(order$formula, all.vars(order$formula))
  turns <- part_turns(order$shards, crew)
  parts <- deal_parts(crew, "load_shard", order, turns)
  data <- parts[[1]][c("source", "columns", "response", "formula")]
  axes <- lapply(1:2, function(k) {
    joined_axis(lapply(parts, function(part) part$axes[[k]]), data$columns[k], distinct = k == 1)
  })
  counts <- vapply(parts, `[[`, 0, "count")
  data$outcomes <- pooled_levels(parts, data$response)
  sampled <- !family_law(order$family)$is_plain
  samples <- crew$hand("place_shard", function(k) {
    list(
      lines = lapply(axes, function(axis) axis$lines[[k]]), outcomes = data$outcomes,
      family = order$family, count = if (sampled) sum(counts),
      # Lists leave out what was rated. Two indices take a double.
      pattern = 8 * sum(counts) <= memory_limit() / 4
    )
  })
  if (sampled) data$sample <- thinned_cells(joined_cells(pluck(samples, "sample")), sum(counts))
  if (!is.null(samples[[1]]$pattern)) data$pattern <- joined_cells(pluck(samples, "pattern"))
  c(data, list(
    count = sum(counts), axes = pluck(axes, "axis"),
    shards = lapply(pluck(axes[[1]]$lines, "slots"), function(slots) slots[!is.na(slots)]),
    description = pooled_description(pluck(parts, "description"), counts),
    fingerprint = if (order$fingerprinted) unsplit(pluck(parts, "fingerprint"), turns)
  ))
}

pooled_levels <- function(parts, name) {
  levels <- unique(pluck(parts, "outcomes"))
  if (length(levels) > 1) {
    abort(
      "The parts do not agree on the levels of {.field {name}}.",
      "In {.arg read}, make it a factor with the same levels each time."
    )
  }
  distinct <- unlist(pluck(parts, "distinct"))
  if (is.null(distinct)) levels[[1]] else numbers_as_levels(distinct, name)
}

load_shard <- function(state, order) {
  data <- read_cells(order)
  if (order$merged) data <- merged_clicks(data)
  if (data$count == 0) abort("Its parts have no click. Leave them out.")
  state$data <- data[names(data) != "template"]
  data$description <- describe(data$value, qb_control(threads = 1))
  if (!is.null(data$outcomes) && is.null(data$outcomes$values)) {
    # Far more than a family takes are enough to have it refuse them.
    data$distinct <- utils::head(unique(data$value), 1e4)
  }
  data[setdiff(names(data), c("index", "value", "template"))]
}

# Renumbers a worker's rows and columns as the slots of the whole. Returns its share of the
# `sample`, and its `pattern` of cells.
place_shard <- function(state, order) {
  data <- state$data
  state$data <- NULL
  data$outcomes <- order$outcomes
  check_level_values(data)
  family_law(order$family)$check_values(check_cells(data), data$value)
  renumbered <- function(name) {
    list(index = Map(function(lines, positions) lines[[name]][positions], order$lines, data$index))
  }
  state$input <- c(renumbered("slots"), list(value = level_numbers(data$value, order$outcomes)))
  cells <- renumbered("positions")
  list(
    sample = if (!is.null(order$count)) thinned_cells(c(cells, data["value"]), order$count),
    pattern = if (order$pattern) cells
  )
}

# The `axis` of all the shards, and for each one's `lines` their positions and slots on it.
joined_axis <- function(axes, column, distinct) {
  encoded <- encode_ids(joined_ids(pluck(axes, "ids"), column), column)
  twice <- if (distinct) anyDuplicated(encoded$code) else 0
  if (twice > 0) {
    abort(
      "{.field {column}} {.val {encoded$labels[encoded$code[twice]]}} is in more than one part.",
      "Split the table by {.field {column}}."
    )
  }
  encoded <- drop_unused_ids(encoded)
  # A line whose counts of clicks are all 0 has a position, but no slot.
  counts <- lapply(axes, function(axis) replace(double(axis$size), axis$used, axis$counts))
  counts <- c(rowsum(unlist(counts), encoded$code))
  used <- which(counts > 0)
  positions <- unname(split(encoded$code, rep(seq_along(axes), unlist(pluck(axes, "size")))))
  list(
    axis = c(long_axis(encoded, column), list(used = used, counts = counts[used])),
    lines = lapply(positions, function(own) list(positions = own, slots = match(own, used)))
  )
}
