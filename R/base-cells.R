# A list of cells. Its `index` has a vector for each mode, with each cell's position in that mode:
# for a matrix, its row and then its column. It may also have each cell's `value`, its `weights` and
# its `time` in seconds, and lists of its `covariates` and of its `ticks` (R/data-order.R).
# *Slots* are such a list whose index counts the columns of a posterior.

cell_fields <- c("index", "value", "weights", "time", "covariates", "ticks")

cells_of <- function(...) list(index = list(...))

cell_parts <- function(cells) cells[intersect(cell_fields, names(cells))]

cell_count <- function(cells) length(cells$index[[1]])

cells_at <- function(cells, places) {
  lapply(cell_parts(cells), function(part) {
    if (is.list(part)) lapply(part, `[`, places) else part[places]
  })
}

joined_cells <- function(parts) {
  join <- function(...) if (is.list(..1)) Map(c, ...) else c(...)
  do.call(Map, c(join, lapply(parts, cell_parts)))
}

# The cells at some `places` in an array of the given `sizes`.
array_cells <- function(places, sizes) {
  strides <- cumprod(c(1, sizes))
  position <- function(k) as.integer((places - 1) %/% strides[k] %% sizes[k] + 1)
  list(index = lapply(seq_along(sizes), position))
}

index_matrix <- function(cells) do.call(cbind, cells$index)

# Which cells have a position in every mode, and every covariate?
is_placed <- function(cells) !Reduce(`|`, lapply(c(cells$index, cells$covariates), is.na))

# A number for each cell, which only its repeats share.
cell_keys <- function(cells) {
  join <- function(keys, positions) {
    keys <- match(keys, keys)
    keys + (positions - 1) * as.double(length(keys))
  }
  Reduce(join, cells$index)
}
