.onLoad <- function(libname, pkgname) {
  announce_to_marginaleffects()
  # The core notices a fork made after it was loaded. Only R knows of one made before.
  if (is_forked()) cpp_mark_as_forked()
}

# parallel exports no such test, but mclapply() reads `mc.allow.recursive` only in a forked child.
# On one core it starts no process.
is_forked <- function() {
  forked <- FALSE
  parallel::mclapply(
    1:2, identity,
    mc.set.seed = FALSE, mc.cores = 1, mc.allow.recursive = (forked <- TRUE)
  )
  forked
}
