# A sweep over ten million clicks at rank 64, beside an iteration of the peers.
# A given `alpha` selects the model of components alone. bench/lists-public.R times the default.

source(file.path("bench", "list-tools.R"))

clicks <- rating_split("large")$train[c("user", "item")]
x <- click_matrix(clicks)
triplets <- methods::as(x, "TsparseMatrix")
options(rsparse_omp_threads = threads)
invisible(loadNamespace("rsparse"))
lgr::get_logger("rsparse")$set_threshold("error")

cmfrec_run <- function(iterations) {
  cmfrec::CMF_implicit(
    triplets, k = 64, lambda = 30, niter = iterations, nthreads = threads, verbose = FALSE,
    finalize_chol = FALSE, precompute_for_predictions = FALSE
  )
}
rsparse_run <- function(iterations) {
  model <- rsparse::WRMF$new(rank = 64, lambda = 30, feedback = "implicit", precision = "float")
  model$fit_transform(x, n_iter = iterations, convergence_tol = -1)
}
# The difference of two runs leaves the setup out.
iteration <- function(run) diff(race(function() run(2), function() run(6), runs = 3)) / 4

last <- NULL
sweep <- sweep_seconds(function() {
  last <<- qb_complete(~ user + item, clicks, rank = 64, alpha = 1, control = exactly(10))
})
stopifnot(all(last$trace$columns == 64))
report("Seconds for a sweep or an iteration", list(list(
  quasibayes = sweep, cmfrec = iteration(cmfrec_run), rsparse = iteration(rsparse_run)
)))
