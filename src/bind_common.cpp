#include <chrono>
#include <climits>
#include <stdexcept>

#include "bind.h"

namespace qb::bind {
namespace {

// True at most once in each period, since calls into R are slow beside a small sweep.
class Throttle {
 public:
  explicit Throttle(int milliseconds) : period_(milliseconds) {}

  bool due() {
    const Clock::time_point now = Clock::now();
    if (now - last_ < period_) return false;
    last_ = now;
    return true;
  }

 private:
  using Clock = std::chrono::steady_clock;
  std::chrono::milliseconds period_;
  Clock::time_point last_ = Clock::now();
};

}  // namespace

RuntimeOptions runtime_options(const Rcpp::List& control) {
  const auto kernels = field<std::string>(control, "kernels");
  const Isa most = kernels == "portable" ? Isa::portable
                   : kernels == "avx2"   ? Isa::avx2
                                         : Isa::avx512;
  return {whole(control, "threads", 1), std::min(most, best_isa()),
          kernels == "auto" || kernels == "avx2"};
}

Runtime runtime(const Rcpp::List& control) {
  return {runtime_options(control), [throttle = Throttle(50)]() mutable {
            if (throttle.due()) Rcpp::checkUserInterrupt();
          }};
}

OptimiseOptions optimise_options(const Rcpp::List& control) {
  return {whole(control, "iterations", 1), magnitude(control, "tolerance")};
}

SampleOptions sample_options(const Rcpp::List& control, Index kept) {
  const Index iterations = whole(control, "iterations", 1);
  return {static_cast<std::uint64_t>(field<int>(control, "seed")), whole(control, "chains", 1),
          iterations, whole(control, "warmup", 0, iterations - 1), kept};
}

InverseGamma inverse_gamma(const Rcpp::List& prior) {
  return {magnitude(prior, "shape"), magnitude(prior, "rate")};
}

Variance noise(const Rcpp::List& model) {
  if (!has(model, "sigma")) return {inverse_gamma(sublist(model, "noise_prior")), 1};
  return Variance::known(std::pow(magnitude(model, "sigma"), 2));
}

Parameters parameters(const Rcpp::List& values) {
  Parameters all;
  SEXP names = Rf_getAttrib(values, R_NamesSymbol);
  for (R_xlen_t k = 0; k < Rf_xlength(names); ++k) {
    const char* name = CHAR(STRING_ELT(names, k));
    all[name] = field<std::vector<double>>(values, name);
  }
  return all;
}

Progress progress(const Rcpp::Function& report) {
  return [report, throttle = Throttle(200)](Index done) mutable {
    if (throttle.due()) report(static_cast<double>(done));
  };
}

Vector column_vector(SEXP list, const char* name, Index length) {
  return Eigen::Map<const Vector>(doubles(list, name, length), length);
}

CellList cell_list(const Rcpp::List& cells, Index rows, Index cols, bool valued) {
  const Rcpp::List index = sublist(cells, "index");
  require(index.size() == 2, "index");
  const Index count = Rf_xlength(index[0]);
  return {count, indices(index[0], "index", count, 1, rows),
          indices(index[1], "index", count, 1, cols),
          valued ? doubles(cells, "value", count) : nullptr};
}

Rcpp::NumericMatrix allocate(Index rows, Index cols) {
  if (rows > INT_MAX || cols > INT_MAX) throw std::length_error("a result is too large for R");
  Rcpp::NumericMatrix matrix = Rcpp::unwindProtect(
      [&] { return Rf_allocMatrix(REALSXP, static_cast<int>(rows), static_cast<int>(cols)); });
  ask_for_huge_pages(matrix.begin(), rows * cols * sizeof(double));
  return matrix;
}

Rcpp::NumericMatrix zeros(Index rows, Index cols) {
  Rcpp::NumericMatrix matrix = allocate(rows, cols);
  std::fill_n(matrix.begin(), rows * cols, 0.0);
  return matrix;
}

Rcpp::NumericVector to_r(const Vector& values) {
  return {values.data(), values.data() + values.size()};
}

Rcpp::NumericMatrix to_r(const MatrixView& matrix) {
  Rcpp::NumericMatrix out = allocate(matrix.rows, matrix.cols);
  for (Index j = 0; j < matrix.cols; ++j) {
    for (Index i = 0; i < matrix.rows; ++i) out[j * matrix.rows + i] = matrix(i, j);
  }
  return out;
}

Rcpp::NumericMatrix to_r(const Trace& trace) {
  const auto width = static_cast<Index>(trace.rows.empty() ? 0 : trace.rows.front().size());
  Rcpp::NumericMatrix out = allocate(static_cast<Index>(trace.rows.size()), width);
  for (Index j = 0; j < width; ++j) {
    for (Index i = 0; i < out.nrow(); ++i) out[j * out.nrow() + i] = trace.rows[i].at(j);
  }
  if (!trace.names.empty())
    Rcpp::colnames(out) = Rcpp::CharacterVector(trace.names.begin(), trace.names.end());
  return out;
}

}  // namespace qb::bind
