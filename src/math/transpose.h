// Moving numbers between W rows in memory and vectors that have a lane for each row.
#pragma once

#include <utility>

#include "math/simd.h"

namespace qb {

// Lanes of a with the bit `Span` trade places with the lanes of b that lack it.
template <class P, Index Span, std::size_t... L>
QB_INLINE void trade_lanes(typename P::Vec* a, typename P::Vec* b,
                           std::index_sequence<L...> /*lanes*/) {
  using Vec = typename P::Vec;
  constexpr std::size_t kLanes = sizeof...(L);
#ifdef __clang__
  const Vec low = __builtin_shufflevector(*a, *b, (L & Span ? kLanes + L - Span : L)...);
  *b = __builtin_shufflevector(*a, *b, (L & Span ? kLanes + L : L + Span)...);
#else
  using Mask = decltype(*a < *b);
  const Vec low = __builtin_shuffle(*a, *b, Mask{(L & Span ? kLanes + L - Span : L)...});
  *b = __builtin_shuffle(*a, *b, Mask{(L & Span ? kLanes + L : L + Span)...});
#endif
  *a = low;
}

template <Index W>
class RowLanes {
 public:
  using Vec = typename Simd<W>::Vec;

  // Copies place k of each row to the vector at `lanes + places[k]`.
  QB_INLINE static void load(const double* const* rows, const Index* places, Index count,
                             double* lanes) {
    Index k = 0;
    for (; k + W <= count; k += W) {
      Vec block[W];
      QB_UNROLL for (Index w = 0; w < W; ++w) block[w] = *Simd<W>::at(rows[w] + k);
      transpose<1>(block);
      QB_UNROLL for (Index w = 0; w < W; ++w) * Simd<W>::at(lanes + places[k + w]) = block[w];
    }
    for (; k < count; ++k) {
      QB_UNROLL for (Index w = 0; w < W; ++w) lanes[places[k] + w] = rows[w][k];
    }
  }

  QB_INLINE static void store(const double* lanes, const Index* places, Index count,
                              double* const* rows) {
    Index k = 0;
    for (; k + W <= count; k += W) {
      Vec block[W];
      QB_UNROLL for (Index w = 0; w < W; ++w) block[w] = *Simd<W>::at(lanes + places[k + w]);
      transpose<1>(block);
      QB_UNROLL for (Index w = 0; w < W; ++w) * Simd<W>::at(rows[w] + k) = block[w];
    }
    for (; k < count; ++k) {
      QB_UNROLL for (Index w = 0; w < W; ++w) rows[w][k] = lanes[places[k] + w];
    }
  }

 private:
  template <Index Span>
  QB_INLINE static void transpose(Vec* block) {
    QB_UNROLL for (Index w = 0; w < W; ++w) {
      if ((w & Span) == 0) {
        trade_lanes<Simd<W>, Span>(block + w, block + w + Span, std::make_index_sequence<W>());
      }
    }
    if constexpr (2 * Span < W) transpose<2 * Span>(block);
  }
};

}  // namespace qb
