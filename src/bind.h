// What the bindings share: R's settings and arrays as the core's types, and back.
#pragma once

#include <Rcpp/Lightest>

#include "data/cells.h"
#include "inference/optimise.h"
#include "inference/sample.h"
#include "math/table.h"
#include "models/variance.h"

namespace qb::bind {

template <class T>
T field(const Rcpp::List& list, const char* name) {
  return Rcpp::as<T>(list[name]);
}

// Each reads a list made by qb_control().
RuntimeOptions runtime_options(const Rcpp::List& control);
Runtime runtime(const Rcpp::List& control);
OptimiseOptions optimise_options(const Rcpp::List& control);
SampleOptions sample_options(const Rcpp::List& control, Index kept);

InverseGamma inverse_gamma(const Rcpp::List& prior);

// From a model's `sigma` or, if that is NULL, its `noise_prior`.
Variance noise(const Rcpp::List& model);

// Calls `report` with the sweeps done, a few times a second at most.
Progress progress(const Rcpp::Function& report);

// These borrow R's memory. A list has integer `row` and `col`, and perhaps a double `value`.
CellList cell_list(const Rcpp::List& cells);
MatrixView view(const Rcpp::NumericMatrix& matrix);

Rcpp::NumericMatrix to_r(const MatrixView& matrix);
Rcpp::NumericMatrix to_r(const Trace& trace);

// A failed allocation unwinds the C++ stack, where R's own error would jump over it.
Rcpp::NumericMatrix allocate(Index rows, Index cols);
Rcpp::NumericMatrix zeros(Index rows, Index cols);

}  // namespace qb::bind
