#' Data that the workers read for themselves
#'
#' Use it when a table of ratings is too large for one R process. Save the table in parts, the
#' *shards*, and give `qb_shards(files, read)` to [qb_complete()] as its `data`, with a `cluster` in
#' [qb_control()]. Each *worker*, a process of the cluster, then reads its share of the parts, and
#' none holds all the observations. Without a cluster the parts are read here, and joined.
#'
#' @details
#' Split the table by its row ID, such as the user: all of a row's observations must be in one part.
#' There must be at least as many parts as workers, and they are dealt out in turn.
#'
#' On a cluster the observations stay on the workers, so the fit has none. [predict()] needs
#' `newdata`; [fitted()], [residuals()], [simulate()], [qb_impute()], [qb_validate()] and plots of
#' the data are refused; and [qb_recommend()] leaves out only what its `exclude` names. The sampler,
#' `alpha = "auto"` and `scale = TRUE` need the data in one place.
#'
#' @param sources A vector or a list with one entry for each part, such as the names of files.
#' @param read A function that takes one entry of `sources` and returns a data frame. It runs on the
#'   workers, which do not see your workspace. An interrupt waits for it to return.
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
  if (family_name(settings) != "gaussian" || length(reading$extras) > 0) {
    abort(
      "Only the gaussian family reads {.fn qb_shards}, with no {.arg weights} or {.arg time}.",
      "Give a data frame."
    )
  }
  formula_columns(formula)
  if (!is.name(formula[[2]])) {
    abort("With {.fn qb_shards} the response must be a plain column. Transform it in {.arg read}.")
  }
  if (is.null(control$run$crew)) {
    return(read_cells(data, formula, !is.null(control$run$path)))
  }
  if (method == "gibbs" || settings$alpha == "auto" || settings$scale) {
    abort(
      'The sampler, {.code alpha = "auto"} and {.code scale = TRUE} need the data in one place.',
      "Give a data frame, not {.fn qb_shards}."
    )
  }
  held_cells(formula, data, control$run$crew, !is.null(control$run$path))
}

# The `fingerprint` is taken part by part, so that it is the same however they are dealt.
read_cells <- function(shards, formula, fingerprinted) {
  columns <- unique(c(formula_columns(formula), as.character(formula[[2]])))
  parts <- lapply(seq_along(shards$sources), function(k) {
    part <- shards$read(shards$sources[[k]])
    check_columns(part, columns, "read()")
    as.data.frame(part)[columns]
  })
  if (all(vapply(parts, nrow, 0) == 0)) {
    abort("The part {.val {format(shards$sources[1])}} has no rows. Leave it out.")
  }
  data <- long_cells(formula, bind_parts(parts, formula))
  if (fingerprinted) {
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
    as_alike <- if (name %in% formula_columns(formula)) id_labels else as_numbers
    join_alike(lapply(parts, `[[`, name), function(values) as_alike(values, name))
  }))
}

join_alike <- function(vectors, convert) {
  alike <- length(unique(lapply(vectors, class))) == 1
  do.call(c, unname(if (alike) vectors else lapply(vectors, convert)))
}

# Like long_cells(), but for the cells themselves, which the workers hold.
held_cells <- function(formula, shards, crew, fingerprinted) {
  if (length(shards$sources) < crew$size) {
    abort(
      "With {counted(length(shards$sources), 'part')} for {crew$size} workers, some have no data."
    )
  }
  environment(formula) <- topenv(environment(formula))
  turns <- rep_len(seq_len(crew$size), length(shards$sources))
  parts <- crew$deal("load_shard", function(k) {
    shards$sources <- shards$sources[turns == k]
    list(shards = shards, formula = formula, fingerprinted = fingerprinted)
  })
  data <- parts[[1]][c("source", "columns", "response", "formula")]
  axes <- lapply(1:2, function(k) {
    joined_axis(lapply(parts, function(part) part$axes[[k]]), data$columns[k], distinct = k == 1)
  })
  crew$hand("place_shard", function(k) lapply(axes, function(axis) axis$slots[[k]]))
  counts <- vapply(parts, `[[`, 0, "count")
  c(data, list(
    count = sum(counts), axes = lapply(axes, `[[`, "axis"), shards = axes[[1]]$slots,
    description = pooled_description(lapply(parts, `[[`, "description"), counts),
    fingerprint = if (fingerprinted) unsplit(lapply(parts, `[[`, "fingerprint"), turns)
  ))
}

load_shard <- function(state, order) {
  data <- read_cells(order$shards, order$formula, order$fingerprinted)
  state$input <- data[c("row", "col", "value")]
  data$description <- describe(data$value, qb_control(threads = 1))
  data[setdiff(names(data), c("row", "col", "value", "template"))]
}

# Renumbers a worker's rows and columns as the slots of the whole.
place_shard <- function(state, slots) {
  state$input$row <- slots[[1]][state$input$row]
  state$input$col <- slots[[2]][state$input$col]
  NULL
}

# The `axis` of all the shards, and the `slots` of each one's lines on it.
joined_axis <- function(axes, column, distinct) {
  encoded <- encode_ids(
    join_alike(pluck(axes, "ids"), function(ids) id_labels(ids, column)), column
  )
  twice <- if (distinct) anyDuplicated(encoded$code) else 0
  if (twice > 0) {
    abort(
      "{.field {column}} {.val {encoded$labels[encoded$code[twice]]}} is in more than one part.",
      "Split the table by {.field {column}}."
    )
  }
  encoded <- drop_unused_ids(encoded)
  counts <- c(rowsum(as.double(unlist(pluck(axes, "counts"))), encoded$code))
  list(
    axis = c(long_axis(encoded, column), list(used = seq_along(counts), counts = counts)),
    slots = unname(split(encoded$code, rep(seq_along(axes), unlist(pluck(axes, "size")))))
  )
}
