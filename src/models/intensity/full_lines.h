// The sums of a pass over a line that has every cell. Its lanes hold cells, where those of the
// sparse kernels hold components, which is several times faster.
#pragma once

#include "math/sparse_lines.h"
#include "models/intensity/noise.h"

namespace qb::intensity {

// A table by columns, each padded with zeros to whole vectors.
template <class Number>
class Columns {
 public:
  explicit Columns(const MatrixView& table)
      : count_(table.cols),
        stride_((table.rows + kDotOverrun - 1) / kDotOverrun * kDotOverrun),
        values_(count_ * stride_) {
    for (Index j = 0; j < table.rows; ++j) {
      for (Index k = 0; k < count_; ++k)
        values_[k * stride_ + j] = static_cast<Number>(table(j, k));
    }
  }

  Index count() const { return count_; }
  const Number* column(Index k) const { return values_.data() + k * stride_; }

 private:
  Index count_ = 0;
  Index stride_ = 0;
  std::vector<Number> values_;
};

// For the geometric means or the means: the line's own entries, the other side's, and their sums.
template <class Number>
struct FullProduct {
  const Number* own;
  const Columns<Number>& other;
  double* sums;
};

template <Index W, class Number>
class FullLine {
 public:
  QB_INLINE static void add(const double* values, Index count, const Noise& noise,
                            const FullProduct<Number>& geometric, const FullProduct<Number>& mean) {
    const auto linear = static_cast<Number>(noise.linear);
    const auto quadratic = static_cast<Number>(noise.quadratic);
    const auto least = static_cast<Number>(Noise::kLeastMean);
    Vec ratios[kFloatRun / kLanes];
    Vec weights[kFloatRun / kLanes];
    for (Index first = 0; first < count; first += kFloatRun) {
      const Index vectors = (std::min(kFloatRun, count - first) + kLanes - 1) / kLanes;
      for (Index v = 0; v < vectors; ++v) {
        const Index e = first + v * kLanes;
        Vec y{};
        Vec g = Vec{} + least;
        Vec m = g;
        if (e + kLanes <= count) {
          QB_UNROLL for (Index c = 0; c < kLanes; ++c) y[c] = static_cast<Number>(values[e + c]);
        } else {
          for (Index c = 0; e + c < count; ++c) y[c] = static_cast<Number>(values[e + c]);
        }
        for (Index k = 0; k < mean.other.count(); ++k) {
          g += geometric.own[k] * *P::at(geometric.other.column(k) + e);
          m += mean.own[k] * *P::at(mean.other.column(k) + e);
        }
        weights[v] = Number{1} / (linear + quadratic * m);
        ratios[v] = y * weights[v] / g;
      }
      for (Index k = 0; k < mean.other.count(); ++k) {
        Vec gain{};
        Vec cost{};
        for (Index v = 0; v < vectors; ++v) {
          gain += ratios[v] * *P::at(geometric.other.column(k) + first + v * kLanes);
          cost += weights[v] * *P::at(mean.other.column(k) + first + v * kLanes);
        }
        geometric.sums[k] += total(&gain);
        mean.sums[k] += total(&cost);
      }
    }
  }

 private:
  using P = Pack<W, Number>;
  using Vec = typename P::Vec;
  static constexpr Index kLanes = P::kCount;

  QB_INLINE static Number total(const Vec* x) {
    Number halves[2] = {};
    QB_UNROLL for (Index c = 0; c < kLanes; ++c) halves[c % 2] += (*x)[c];
    return halves[0] + halves[1];
  }
};

}  // namespace qb::intensity
