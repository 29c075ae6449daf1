#include "bind.h"
#include "data/describe.h"
#include "math/truncated_normal.h"

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_describe(const Rcpp::NumericVector& values, const Rcpp::List& control) {
  using Rcpp::Named;
  const qb::Description d = qb::describe(values.begin(), values.size(), qb::bind::runtime(control));
  return Rcpp::List::create(Named("missing") = static_cast<double>(d.missing),
                            Named("negative") = static_cast<double>(d.negative),
                            Named("lowest") = d.lowest, Named("highest") = d.highest,
                            Named("mean") = d.mean, Named("sd") = d.sd);
}

// The columns are the mean and the standard deviation of each column of x.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_describe_columns(const Rcpp::NumericMatrix& x, const Rcpp::List& control) {
  const qb::Runtime runtime = qb::bind::runtime(control);
  Rcpp::NumericMatrix out = qb::bind::allocate(x.ncol(), 2);
  const qb::Index rows = x.nrow();
  for (int j = 0; j < out.nrow(); ++j) {
    const qb::Description column = qb::describe(x.begin() + j * rows, rows, runtime);
    out(j, 0) = column.mean;
    out(j, 1) = column.sd;
  }
  return out;
}

// For the tests. `normals` has the columns centre, sd and a probability. Returns the columns mean,
// variance, entropy and the value that is exceeded with that probability.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_truncated_normal(const Rcpp::NumericMatrix& normals,
                                         const Rcpp::List& control) {
  qb::bind::require(normals.ncol() == 3, "normals");
  const qb::Isa isa = qb::bind::runtime(control).isa();
  qb::Table in(qb::bind::view(normals).transposed());
  qb::Table out(4, in.cols());
  for (qb::Index k = 0; k < 3; ++k) std::fill(in.row(k) + in.cols(), in.row(k + 1), 0.5);
  std::copy(in.row(2), in.row(3), out.row(3));
  const qb::Normals padded{in.stride(), in.row(0), in.row(1)};
  qb::truncated_moments(padded, {out.row(0), out.row(1), out.row(2)}, isa);
  qb::truncated_quantiles(padded, out.row(3), isa);
  return qb::bind::to_r(out.view().transposed());
}

// [[Rcpp::export(rng = false)]]
int cpp_best_kernels() { return static_cast<int>(qb::best_isa()); }
