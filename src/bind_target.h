// Stochastic VB and the samplers, for any target.
#pragma once

#include "bind.h"
#include "inference/target.h"

namespace qb::bind {

Vector to_vector(const Rcpp::NumericVector& values);

// Each copies, and checks that there are `size` parameters.
Vector sized_vector(const Rcpp::List& list, const char* name, Index size);
Gaussian gaussian(const Rcpp::List& list, Index size);
NormalPrior normal_prior(const Rcpp::List& list, Index size);
Family family(const Rcpp::List& list, Index size);

// A list with `mean`, `root`, `trace` and `converged`.
Rcpp::List to_r(const Gaussian& posterior, const Optimised& run);

// Runs `job$method`, which is "svb", "projected", "smc" or "mcmc". The last returns only a trace.
Rcpp::List run_on_target(const Target& target, const Rcpp::List& job, const Rcpp::List& control,
                         const Progress& report);

}  // namespace qb::bind
