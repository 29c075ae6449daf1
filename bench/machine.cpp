// The machine's limits, and the package's kernels alone. bench/machine.R links it to the package.
#include <Rcpp/Lightest>
#include <atomic>
#include <chrono>

#include "data/cells.h"
#include "math/gaussian_batch.h"
#include "models/completion/accumulate.h"

namespace {

using qb::Index;

qb::Runtime runtime_with(int threads) {
  return {{threads, qb::best_isa(), true}, [] {}};
}

// The median of five runs.
double seconds_of(const std::function<void()>& work) {
  std::array<double, 5> seconds{};
  for (double& taken : seconds) {
    const auto start = std::chrono::steady_clock::now();
    work();
    taken = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(seconds.begin(), seconds.end());
  return seconds[2];
}

// Enough independent sums to keep the adders full.
constexpr int kSums = 12;

struct MultiplyAdd {
  template <Index W>
  QB_INLINE static double run(Index count, double factor) {
    typename qb::Simd<W>::Vec sums[kSums] = {};
    QB_UNROLL for (int s = 0; s < kSums; ++s) sums[s] += s;
    for (Index k = 0; k < count; k += kSums * W) {
      QB_UNROLL for (int s = 0; s < kSums; ++s) sums[s] = sums[s] * factor + factor;
    }
    QB_UNROLL for (int s = 1; s < kSums; ++s) sums[0] += sums[s];
    return qb::Simd<W>::sum(&sums[0]);
  }
};

struct Read {
  template <Index W>
  QB_INLINE static double run(const double* values, Index count) {
    typename qb::Simd<W>::Vec sums[kSums] = {};
    for (Index k = 0; k + kSums * W <= count; k += kSums * W) {
      QB_UNROLL for (int s = 0; s < kSums; ++s) sums[s] += qb::Simd<W>::at(values + k)[s];
    }
    QB_UNROLL for (int s = 1; s < kSums; ++s) sums[0] += sums[s];
    return qb::Simd<W>::sum(&sums[0]);
  }
};

// Each of 40 tasks does `work`, whose result is kept so that it is not optimised away.
double seconds_for_each(int threads, const std::function<double()>& work) {
  constexpr Index kTasks = 40;
  std::vector<double> kept(kTasks);
  const qb::Runtime runtime = runtime_with(threads);
  return seconds_of([&] { runtime.run(kTasks, [&](Index task) { kept[task] = work(); }); }) /
         kTasks;
}

}  // namespace

// [[Rcpp::export]]
double peak_flops(int threads) {
  constexpr Index kCount = 100000000;
  return 2 * kCount / seconds_for_each(threads, [&] {
           return qb::dispatch_widest<MultiplyAdd>(qb::best_isa(), kCount, 0.5);
         });
}

// [[Rcpp::export]]
double peak_bandwidth(double bytes, int threads) {
  const qb::Buffer<double> values(static_cast<std::size_t>(bytes / 8), 1.0);
  const auto count = static_cast<Index>(values.size());
  // Threads start far apart, or one would find in the cache what the other had just read.
  std::atomic<Index> turn{0};
  constexpr Index kParts = 5;
  const Index part = count / kParts;
  const Index passes = 1 + 4000000 / part;
  return 8 * static_cast<double>(part * passes) / seconds_for_each(threads, [&] {
           double total = 0;
           for (Index pass = 0; pass < passes; ++pass) {
             total += qb::dispatch_widest<Read>(qb::best_isa(),
                                                values.data() + turn++ % kParts * part, part);
           }
           return total;
         });
}

// Seconds for each kernel at rank 20. The sparse ones make a pass along each axis.
// [[Rcpp::export]]
Rcpp::NumericVector kernel_seconds(const Rcpp::IntegerVector& row, const Rcpp::IntegerVector& col,
                                   const Rcpp::NumericVector& value, int rows, int cols,
                                   int threads) {
  const qb::Runtime runtime = runtime_with(threads);
  const qb::Cells cells({{row.size(), row.begin(), col.begin(), value.begin()}, rows, cols, 0, 1},
                        runtime);
  std::array<qb::completion::Side, 2> sides{{{rows, 21}, {cols, 21}}};
  std::array<qb::Table, 2> out;
  const auto both_axes = [&](const std::function<void(int)>& pass) {
    return seconds_of([&] { pass(0), pass(1); });
  };
  const auto accumulate = [&](int axis) {
    const qb::SparseView along = cells.along(axis);
    qb::completion::accumulate(along, sides[1 - axis], {},
                               {{0, along.rows}, {0, along.cols}, true, true}, out[axis], runtime);
  };
  const double moments = both_axes(accumulate);
  const qb::Vector ones = qb::Vector::Ones(21);
  const double solves = seconds_of([&] {
    runtime.for_each(qb::split_evenly(rows, 4000, 16), [&](qb::Range some) {
      qb::solve_ridges(out[0], some, {21, ones.data(), ones.data(), 1}, nullptr, runtime.isa());
    });
  });
  for (auto& side : sides) side.finish_update(side.total(), true);
  const double draws = both_axes(accumulate);
  const std::array<qb::Table, 2> factors{qb::Table(rows, 20), qb::Table(cols, 20)};
  const double sparse = both_axes(
      [&](int axis) { qb::multiply(cells.along(axis), factors[1 - axis], out[axis], runtime); });
  const qb::Table dense(cols, 1000);
  const qb::Table narrow(1000, 20);
  const double product = seconds_of([&] {
    qb::multiply(dense.view(), narrow, out[0], runtime);
    qb::multiply(dense.view().transposed(), factors[1], out[1], runtime);
  });
  return {moments, draws, solves, sparse, product};
}
