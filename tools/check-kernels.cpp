// Checks the vector kernels against plain loops and closed forms, with no R. tools/cross runs it.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <vector>

#include "math/gaussian_batch.h"
#include "math/product.h"
#include "math/random.h"
#include "math/truncated_normal.h"

namespace {

using qb::Index;
using qb::Table;

Table random_table(Index rows, Index cols, qb::Stream& stream) {
  Table table(rows, cols);
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < cols; ++j) table(i, j) = stream.normal();
  }
  return table;
}

// Keeps a NaN, which std::max would lose.
void widen(double& worst, double error) {
  if (!std::isnan(worst) && !(std::abs(error) <= worst)) worst = std::abs(error);
}

double dense_error(Index width, qb::Stream& stream, const qb::Runtime& runtime) {
  const Table a = random_table(301, 257, stream);
  const Table b = random_table(257, width, stream);
  Table product(a.rows(), width);
  qb::multiply(a.view(), b, product, runtime);
  double worst = 0;
  for (Index i = 0; i < a.rows(); ++i) {
    for (Index j = 0; j < width; ++j) {
      double sum = 0;
      for (Index k = 0; k < a.cols(); ++k) sum += a(i, k) * b(k, j);
      widen(worst, product(i, j) - sum);
    }
  }
  return worst;
}

// Sums outer products over a sparse pattern, solves the ridges, and checks the normal equations.
double ridge_error(Index width, qb::Stream& stream, const qb::Runtime& runtime) {
  const Table x = random_table(200, width + 1, stream);
  std::vector<std::int64_t> start{0};
  std::vector<std::int32_t> index;
  for (Index i = 0; i < 301; ++i) {
    for (std::int32_t j = 0; j < x.rows(); ++j) {
      if (stream.uniform() < 0.2) index.push_back(j);
    }
    start.push_back(static_cast<std::int64_t>(index.size()));
  }
  const qb::SparseView pattern{301, x.rows(), start.data(), index.data(), nullptr};
  Table moments(pattern.rows, qb::packed_size(width + 1));
  qb::sum_outer_products(pattern, x, moments, runtime);
  const std::vector<double> zeros(width, 0);
  const std::vector<double> ones(width, 1);
  qb::solve_ridges(moments, {0, pattern.rows}, {width, zeros.data(), ones.data(), 1}, nullptr,
                   runtime.isa());
  double worst = 0;
  for (Index i = 0; i < pattern.rows; ++i) {
    const double* mean = moments.row(i) + qb::packed_size(width);
    for (Index a = 0; a < width; ++a) {
      double slope = -mean[a];
      for (Index e = start[i]; e < start[i + 1]; ++e) {
        slope += x(index[e], a) * (x(index[e], width) - qb::dot(x.row(index[e]), mean, width));
      }
      widen(worst, slope);
    }
  }
  return worst;
}

double truncation_error(qb::Isa isa) {
  constexpr Index kCount = 64;
  std::vector<double> centre(kCount);
  const std::vector<double> sd(kCount, 1);
  for (Index k = 0; k < kCount; ++k) centre[k] = 0.25 * static_cast<double>(k) - 8;
  std::vector<double> mean(kCount);
  std::vector<double> variance(kCount);
  std::vector<double> entropy(kCount);
  qb::truncated_moments({kCount, centre.data(), sd.data()},
                        {mean.data(), variance.data(), entropy.data()}, isa);
  double worst = 0;
  for (Index k = 0; k < kCount; ++k) {
    const double density = std::exp(-centre[k] * centre[k] / 2) / std::sqrt(2 * std::acos(-1.0));
    const double exact = centre[k] + 2 * density / std::erfc(-centre[k] / std::sqrt(2.0));
    widen(worst, mean[k] / exact - 1);
  }
  return worst;
}

// The most that Windows has.
qb::Isa up_to_avx2() { return std::min(qb::best_isa(), qb::Isa::avx2); }

// The least of several runs of the main kernels, on one thread.
double kernel_seconds() {
  const qb::Runtime runtime({1, up_to_avx2(), false}, [] {});
  qb::Stream stream({2, 0, 0}, 0);
  const Table a = random_table(1000, 500, stream);
  const Table x = random_table(500, 21, stream);
  std::vector<std::int64_t> start{0};
  std::vector<std::int32_t> index;
  for (Index i = 0; i < a.rows(); ++i) {
    for (std::int32_t j = i % 5; j < x.rows(); j += 5) index.push_back(j);
    start.push_back(static_cast<std::int64_t>(index.size()));
  }
  const qb::SparseView pattern{a.rows(), x.rows(), start.data(), index.data(), nullptr};
  Table product(a.rows(), x.cols());
  Table moments(a.rows(), qb::packed_size(x.cols()));
  const std::vector<double> ones(x.cols(), 1);
  double least = 1e9;
  for (int run = 0; run < 200; ++run) {
    const auto began = std::chrono::steady_clock::now();
    qb::multiply(a.view(), x, product, runtime);
    qb::multiply(pattern, x, product, runtime);
    qb::sum_outer_products(pattern, x, moments, runtime);
    qb::solve_ridges(moments, {0, a.rows()}, {x.cols() - 1, ones.data(), ones.data(), 1}, nullptr,
                     runtime.isa());
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
    least = std::min(least, taken.count());
  }
  return least;
}

}  // namespace

int main() {
  double worst = 0;
  for (const qb::Isa isa : {qb::Isa::portable, up_to_avx2(), qb::best_isa()}) {
    const qb::Runtime runtime({2, isa, false}, [] {});
    qb::Stream stream({1, 0, 0}, 0);
    for (const Index width : {1, 2, 3, 7, 8, 13, 33}) {
      widen(worst, dense_error(width, stream, runtime));
      widen(worst, ridge_error(width, stream, runtime));
    }
    widen(worst, truncation_error(isa));
  }
  std::printf("the largest error of the kernels is %.1e; they take %.2f ms\n", worst,
              1000 * kernel_seconds());
  return worst < 1e-8 ? 0 : 1;
}
