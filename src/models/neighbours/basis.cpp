#include "models/neighbours/basis.h"

#include <array>
#include <stdexcept>

#include "math/float_product.h"

namespace qb::neighbours {
namespace {

// Products in floats keep this ratio between the strongest and the weakest direction.
constexpr double kMostGrowth = 2e4;
constexpr int kMostDegree = 3;

// Added to a Gram matrix, as a part of its diagonal, for vectors that are not independent.
constexpr double kJitter = 1e-12;

// A, as R'R.
class Operator {
 public:
  Operator(const Graph& graph, const Runtime& runtime)
      : runtime_(runtime), cells_(graph.columns, runtime) {
    for (const int axis : {0, 1}) {
      const SparseView lines = cells_.along(axis);
      values_[axis].resize(lines.entries());
      for (Index line = 0; line < lines.rows; ++line) {
        for (Index e = lines.start[line]; e < lines.start[line + 1]; ++e) {
          const std::array<Index, 2> at{line, lines.index[e]};
          values_[axis][e] =
              static_cast<float>(lines.value[e] * std::sqrt(graph.row_weights[at[axis]]) *
                                 graph.column_scales[at[1 - axis]]);
        }
      }
    }
  }

  Table times(const Table& x) {
    Table out;
    multiply(cells_.along(0), values_[0].data(), x, between_, runtime_);
    multiply(cells_.along(1), values_[1].data(), between_, out, runtime_);
    return out;
  }

 private:
  const Runtime& runtime_;
  Cells cells_;
  std::array<std::vector<float>, 2> values_;
  Table between_;
};

void orthonormalise(Table& x, const Runtime& runtime) {
  Matrix gram = cross_product(x, x, runtime);
  gram.diagonal().array() += kJitter * gram.diagonal().maxCoeff();
  const InverseRoot inverse = inverse_root(gram, runtime);
  if (!inverse.exists()) throw std::range_error("the clicks' directions are not finite");
  x = times(x, inverse.root, runtime);
}

// next = a next + b x + c before
void combine(Table& next, double a, const Table& x, double b, const Table& before, double c,
             const Runtime& runtime) {
  runtime.for_each(split_evenly(x.rows(), 8 * x.cols()), [&](Range rows) {
    for (Index j = rows.begin; j < rows.end; ++j) {
      row_of(next, j) = a * row_of(next, j) + b * row_of(x, j) + c * row_of(before, j);
    }
  });
}

// Chebyshev's polynomial holds down all that lies below the weakest of the vectors, and so does the
// work of several plain products.
void filter(Operator& a, Table& x, const Runtime& runtime) {
  Table next = a.times(x);
  Vector quotients = Vector::Zero(x.cols());
  for (Index j = 0; j < x.rows(); ++j) quotients += row_of(x, j).cwiseProduct(row_of(next, j));
  const double weakest = std::max(quotients.minCoeff(), quotients.maxCoeff() / kMostGrowth);
  const double growth = 4 * quotients.maxCoeff() / weakest;
  combine(next, 2 / weakest, x, -1, x, 0, runtime);
  for (int degree = 2; degree <= kMostDegree && std::pow(growth, degree) < 2 * kMostGrowth;
       ++degree) {
    Table after = a.times(next);
    combine(after, 4 / weakest, next, -2, x, -1, runtime);
    x = std::exchange(next, std::move(after));
  }
  x = std::move(next);
}

}  // namespace

Basis leading_vectors(const Graph& graph, Index rank, const MatrixView& start, Index passes,
                      const Runtime& runtime) {
  Operator a(graph, runtime);
  Table x(graph.size(), rank);
  runtime.for_each(split_evenly(x.rows(), 20 * rank), [&](Range rows) {
    Stream stream(SweepKey{}, 0, rows.begin);
    for (Index j = rows.begin; j < rows.end; ++j) {
      for (Index l = 0; l < rank; ++l)
        x(j, l) = l < start.cols ? start(j, l) : stream.uniform() - 0.5;
    }
  });
  if (start.cols < rank) x = a.times(x);
  orthonormalise(x, runtime);
  for (Index pass = 0; pass < passes; ++pass) {
    filter(a, x, runtime);
    orthonormalise(x, runtime);
  }
  const Spectrum spectrum = symmetric_spectrum(cross_product(x, a.times(x), runtime));
  return {times(x, spectrum.vectors, runtime), spectrum.values.cwiseMax(0)};
}

}  // namespace qb::neighbours
