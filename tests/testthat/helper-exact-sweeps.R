# Large fits then make exact sweeps throughout, as small ones do.
local_exact_sweeps <- function(frame = parent.frame()) {
  withr::defer(utils::assignInNamespace("cheap_cells", usual, "quasibayes"), frame)
  usual <- cheap_cells
  utils::assignInNamespace("cheap_cells", Inf, "quasibayes")
}
