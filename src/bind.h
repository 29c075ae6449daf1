// What the bindings share: R's settings and arrays as the core's types, and back.
#pragma once

#include "bind_borrow.h"
#include "data/cells.h"
#include "inference/optimise.h"
#include "inference/sample.h"
#include "math/table.h"
#include "models/variance.h"
#include "runtime/registry.h"

namespace qb::bind {

// Each reads a list made by qb_control().
RuntimeOptions runtime_options(const Rcpp::List& control);
Runtime runtime(const Rcpp::List& control);
OptimiseOptions optimise_options(const Rcpp::List& control);
SampleOptions sample_options(const Rcpp::List& control, Index kept);

InverseGamma inverse_gamma(const Rcpp::List& prior);

// From a model's `sigma` or, if that is NULL, its `noise_prior`.
Variance noise(const Rcpp::List& model);

// A list of named numeric vectors.
Parameters parameters(const Rcpp::List& values);

// From a list with a `name` and `parameters`.
template <class Base>
std::unique_ptr<Base> registered(const Rcpp::List& spec) {
  return Registry<Base>::make(field<std::string>(spec, "name"),
                              parameters(sublist(spec, "parameters")));
}

// Calls `report` with the sweeps done, a few times a second at most.
Progress progress(const Rcpp::Function& report);

// Borrows integer `row` and `col`, and a double `value` if the cells are `valued`.
CellList cell_list(const Rcpp::List& cells, Index rows, Index cols, bool valued = false);

// The slots `p`, `i` and `x` of a sparse matrix.
class BorrowedColumns {
 public:
  BorrowedColumns(const Rcpp::List& slots, Index rows, Index cols) : rows_(rows) {
    const Index count = Rf_xlength(element(slots, "i"));
    const std::int32_t* start = indices(element(slots, "p"), "p", cols + 1, 0, count);
    start_.assign(start, start + cols + 1);
    require(start_[0] == 0 && start_[cols] == count && std::is_sorted(start_.begin(), start_.end()),
            "p");
    index_ = indices(element(slots, "i"), "i", count, 0, rows - 1);
    value_ = doubles(slots, "x", count);
  }

  SparseView view() const {
    return {static_cast<Index>(start_.size()) - 1, rows_, start_.data(), index_, value_};
  }

 private:
  Index rows_;
  std::vector<std::int64_t> start_;
  const std::int32_t* index_;
  const double* value_;
};

Vector column_vector(SEXP list, const char* name, Index length);

Rcpp::NumericVector to_r(const Vector& values);
Rcpp::NumericMatrix to_r(const MatrixView& matrix);
Rcpp::NumericMatrix to_r(const Trace& trace);

// A failed allocation unwinds the C++ stack, where R's own error would jump over it.
Rcpp::NumericMatrix allocate(Index rows, Index cols);
Rcpp::NumericMatrix zeros(Index rows, Index cols);

}  // namespace qb::bind
