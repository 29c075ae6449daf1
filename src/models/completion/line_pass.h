// One pass over a line's cells, at a cost of the rank for each: the kernel of a cheap sweep.
#pragma once

#include "math/sparse_lines.h"
#include "models/completion/regressors.h"

namespace qb::completion {

// The cells of one line. Null `weights` stand for ones.
struct LineCells {
  Line line;
  const double* values;
  const double* weights;
};

// What a pass adds up over the cells, with x a cell's regressors and c its weight.
enum class Sums {
  all,       // with e the cell's error: c e x, c x^2 and c times the variances. It returns c e^2.
  products,  // with e its mean: c e x. It returns c e^2.
  squares    // only returns that
};

// Where those sums go, each `width` long.
struct PassSums {
  float* products;
  float* squares;
  float* variances;
};

template <Index W, Sums kSums>
class LinePass {
 public:
  QB_INLINE LinePass(const Regressors& other, const float* own, const PassSums& out)
      : other_(other), own_(own), out_(out) {}

  // The passes that follow the first read the variances that it left.
  QB_INLINE float run(const LineCells& cells) {
    for (Index k = 0; k < other_.width && kSums != Sums::squares; k += kLanes) {
      *P::at(out_.products + k) = Vec{};
      if (kSums == Sums::all) *P::at(out_.squares + k) = *P::at(out_.variances + k) = Vec{};
    }
    for (Index first = 0; first < cells.line.count; first += kRun) {
      cells.weights ? add_cells<true>(cells, first) : add_cells<false>(cells, first);
    }
    for (Index first = 0; first < other_.spread; first += kRun) add_spread(first);
    float total = 0;
    QB_UNROLL for (Index c = 0; c < kLanes; ++c) total += total_[c];
    return total;
  }

 private:
  using P = Pack<W, float>;
  using Vec = typename P::Vec;
  static constexpr Index kLanes = P::kCount;

  // So many cells' rows stay in the fastest cache between their dot products and their sums.
  static constexpr Index kRun = 64;

  template <bool kWeighted>
  QB_INLINE void add_cells(const LineCells& cells, Index first) {
    count_ = std::min(kRun, cells.line.count - first);
    for (Index e = 0; e < count_; ++e) {
      const Index j = cells.line.index[first + e];
      places_[e] = j * other_.width;
      if (kSums == Sums::all) {
        __builtin_prefetch(other_.means.data() + places_[e]);
        __builtin_prefetch(other_.variances.data() + places_[e]);
      }
      if (kSums == Sums::all)
        values_[e] = static_cast<float>(cells.values[first + e]) * other_.roots[j];
      if (kWeighted) weights_[e] = static_cast<float>(cells.weights[first + e]);
    }
    for (Index e = count_; e % kLanes != 0; ++e) {
      places_[e] = (other_.lines + other_.spread) * other_.width;
      values_[e] = weights_[e] = 0;
    }
    add_run<kWeighted, kSums == Sums::all>(weights_);
  }

  QB_INLINE void add_spread(Index first) {
    count_ = std::min(kRun, other_.spread - first);
    for (Index e = 0; e < count_ || e % kLanes != 0; ++e) {
      places_[e] = (other_.lines + std::min(first + e, other_.spread)) * other_.width;
    }
    add_run<true, false>(out_.variances + first);
  }

  template <bool kWeighted, bool kObserved>
  QB_INLINE void add_run(const float* weights) {
    for (Index e = 0; e < count_; e += kLanes) {
      Vec error;
      dot_group(places_ + e, &error);
      if (kSums == Sums::all) error = (kObserved ? *P::at(values_ + e) : Vec{}) - error;
      const Vec weighted = kWeighted ? error * *P::at(weights + e) : error;
      total_ += weighted * error;
      *P::at(errors_ + e) = weighted;
    }
    if constexpr (kSums != Sums::squares) add_strips<4, kWeighted, kObserved>(weights, 0);
  }

  QB_INLINE void dot_group(const Index* places, Vec* out) const {
    Vec sums[kLanes];
    const float* rows[kLanes];
    QB_UNROLL for (Index c = 0; c < kLanes; ++c) {
      rows[c] = other_.means.data() + places[c];
      sums[c] = *P::at(own_) * *P::at(rows[c]);
    }
    for (Index k = kLanes; k < other_.width; k += kLanes) {
      QB_UNROLL for (Index c = 0; c < kLanes; ++c) sums[c] +=
          *P::at(own_ + k) * *P::at(rows[c] + k);
    }
    LineKernels<W, float>::template sum_each<1>(sums);
    *out = sums[0];
  }

  // Covers the width from `k` with strips of N vectors, and then with narrower ones.
  template <int N, bool kWeighted, bool kObserved>
  QB_INLINE void add_strips(const float* weights, Index k) {
    for (; other_.width - k >= N * kLanes; k += N * kLanes) {
      if constexpr (kSums == Sums::all) {
        add_all<N, kWeighted, kObserved>(weights, k);
      } else {
        add_products<N>(k);
      }
    }
    if constexpr (N > 1) add_strips<N - 1, kWeighted, kObserved>(weights, k);
  }

  template <int N, bool kWeighted, bool kObserved>
  QB_INLINE void add_all(const float* weights, Index k) {
    Vec products[N] = {};
    Vec squares[N] = {};
    Vec variances[N] = {};
    for (Index e = 0; e < count_; ++e) {
      const Vec* row = P::at(other_.means.data() + k + places_[e]);
      const Vec* spread = P::at(other_.variances.data() + k + (kObserved ? places_[e] : 0));
      const float weight = kWeighted ? weights[e] : 1;
      QB_UNROLL for (int n = 0; n < N; ++n) {
        const Vec x = row[n];
        products[n] += errors_[e] * x;
        squares[n] += weight * x * x;
        if (kObserved) variances[n] += weight * spread[n];
      }
    }
    QB_UNROLL for (int n = 0; n < N; ++n) {
      P::at(out_.products + k)[n] += products[n];
      P::at(out_.squares + k)[n] += squares[n];
      if (kObserved) P::at(out_.variances + k)[n] += variances[n];
    }
  }

  // Two cells are in flight at once, since each sum waits for its last addition.
  template <int N>
  QB_INLINE void add_products(Index k) {
    Vec products[2][N] = {};
    for (Index e = 0; e < count_; e += 2) {
      QB_UNROLL for (Index c = 0; c < 2; ++c) {
        const Vec* row = P::at(other_.means.data() + k + places_[e + c]);
        QB_UNROLL for (int n = 0; n < N; ++n) products[c][n] += errors_[e + c] * row[n];
      }
    }
    QB_UNROLL for (int n = 0; n < N; ++n) P::at(out_.products + k)[n] +=
        products[0][n] + products[1][n];
  }

  const Regressors& other_;
  const float* own_;
  PassSums out_;
  Vec total_ = {};
  Index count_ = 0;
  Index places_[kRun];
  float values_[kRun];
  float weights_[kRun];
  float errors_[kRun];
};

}  // namespace qb::completion
