// Sums over the lines of the other side that a line has clicked. Reading those from memory is most
// of a sweep's cost, so each is as short as it can be and is fetched ahead.
#pragma once

#include <cstring>

#include "math/sparse_lines.h"
#include "models/clicks/lines.h"

namespace qb::clicks {

// In floats, a mean gives its last bits to its variance, as a share of the line's largest.
template <class Number>
class Clicked {
 public:
  struct Factors {
    Number weight;
    Number variance_unit;
  };

  // This many clicks' lines stay in the first cache between their readings.
  static constexpr Index kTile = 32;

  Clicked(const Lines& lines, const Runtime& runtime) : factors_(lines.means.rows()) {
    // The kernels read one vector even when there are no components.
    const Index rank = std::max<Index>(lines.means.cols(), 1);
    means_.reshape({0, lines.means.rows()}, rank, kVectorBytes);
    if (!kPacked) variances_.reshape({0, lines.means.rows()}, rank, kVectorBytes);
    runtime.for_each(split_evenly(lines.means.rows(), 16 * rank + 16), [&](Range block) {
      for (Index j = block.begin; j < block.end; ++j) {
        means_.set_row(j, lines.means.row(j), 1);
        factors_[j] = {static_cast<Number>(lines.weights[j]), 1};
        if constexpr (kPacked) {
          pack_variances(j, lines.variances);
        } else {
          variances_.set_row(j, lines.variances.row(j), 1);
        }
      }
    });
  }

  Rows<Number> means() const { return {means_.row(0), means_.stride()}; }
  const Factors& factors(Index j) const { return factors_[j]; }

  QB_INLINE void fetch(Index j) const {
    constexpr Index kCacheLine = 64 / sizeof(Number);
    for (Index k = 0; k < means_.stride(); k += kCacheLine) __builtin_prefetch(means_.row(j) + k);
    __builtin_prefetch(&factors_[j]);
  }

  // Adds the lines' means, their squares and their variances, each with its own weights, to the
  // three parts of `sums`.
  template <Index W>
  QB_INLINE void add(const Line& line, const Number (*weights)[3], Number* sums) const {
    constexpr Index kLanes = Pack<W, Number>::kCount;
    Index k = 0;
    for (; k + 2 * kLanes <= means_.stride(); k += 2 * kLanes)
      add_strip<W, 2>(line, weights, k, sums);
    if (k < means_.stride()) add_strip<W, 1>(line, weights, k, sums);
  }

 private:
  static constexpr bool kPacked = std::is_same_v<Number, float>;
  static constexpr std::int32_t kVarianceMask = 511;

  void pack_variances(Index j, const Table& variances) {
    if (variances.cols() == 0) return;
    const double largest = row_of(variances, j).maxCoeff();
    factors_[j].variance_unit = static_cast<Number>(largest / kVarianceMask);
    const double per_unit = largest > 0 ? kVarianceMask / largest : 0;
    Number* words = means_.row(j);
    for (Index l = 0; l < variances.cols(); ++l) {
      // The nearest word that ends in the variance's bits.
      const auto share = static_cast<std::uint32_t>(variances(j, l) * per_unit + 0.499);
      std::uint32_t bits = 0;
      std::memcpy(&bits, words + l, sizeof bits);
      const std::uint32_t size = std::max<std::uint32_t>(bits & 0x7fffffff, 0x10000000);
      bits = (bits & 0x80000000) | ((size + 256 - share) & ~std::uint32_t{kVarianceMask}) | share;
      std::memcpy(words + l, &bits, sizeof bits);
    }
  }

  template <Index W, Index N>
  QB_INLINE void add_strip(const Line& line, const Number (*weights)[3], Index first,
                           Number* sums) const {
    using P = Pack<W, Number>;
    using Vec = typename P::Vec;
    const Index stride = means_.stride();
    const Number* means = means_.row(0) + first;
    Vec parts[3][N] = {};
    for (Index e = 0; e < line.count; ++e) {
      QB_UNROLL for (Index n = 0; n < N; ++n) {
        const Index place = line.index[e] * stride + n * P::kCount;
        const Vec mean = *P::at(means + place);
        parts[0][n] += weights[e][0] * mean;
        parts[1][n] += weights[e][1] * (mean * mean);
        if constexpr (kPacked) {
          using Bits = decltype(mean < Vec{});
          parts[2][n] += weights[e][2] * __builtin_convertvector((Bits)mean & kVarianceMask, Vec);
        } else {
          parts[2][n] += weights[e][2] * *P::at(variances_.row(0) + first + place);
        }
      }
    }
    QB_UNROLL for (Index c = 0; c < 3 * N; ++c) {
      *P::at(sums + c / N * stride + first + c % N * P::kCount) += parts[c / N][c % N];
    }
  }

  Gathered<Number> means_;
  Gathered<Number> variances_;
  Buffer<Factors> factors_;
};

}  // namespace qb::clicks
