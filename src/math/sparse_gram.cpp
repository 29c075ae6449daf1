#include <algorithm>

#include "math/product.h"

namespace qb {
namespace {

// The sums are made in a square, four rows at a time, and only up to the diagonal.
struct SparseGram {
  template <Index W, int Vectors>
  QB_INLINE static void tile(const std::int32_t* index, Index count, const Table& b, Index top,
                             Index left, Table& square) {
    using Vec = typename Simd<W>::Vec;
    Vec sum[4][Vectors];
    QB_UNROLL for (int r = 0; r < 4; ++r) {
      const Vec* old = Simd<W>::at(square.row(top + r) + left);
      QB_UNROLL for (int v = 0; v < Vectors; ++v) sum[r][v] = old[v];
    }
    for (Index e = 0; e < count; ++e) {
      const double* x = b.row(index[e]);
      const Vec* factor = Simd<W>::at(x + left);
      QB_UNROLL for (int r = 0; r < 4; ++r) {
        QB_UNROLL for (int v = 0; v < Vectors; ++v) sum[r][v] += factor[v] * x[top + r];
      }
    }
    QB_UNROLL for (int r = 0; r < 4; ++r) {
      Vec* target = Simd<W>::at(square.row(top + r) + left);
      QB_UNROLL for (int v = 0; v < Vectors; ++v) target[v] = sum[r][v];
    }
  }

  template <Index W>
  QB_INLINE static void add(const std::int32_t* index, Index count, const Table& b, Table& square) {
    for (Index top = b.stride() - 4; top >= 0; top -= 4) {
      const Index end = top + 4;
      Index left = 0;
      for (; end - left >= 3 * W; left += 3 * W) {
        tile<W, 3>(index, count, b, top, left, square);
      }
      if (end - left == 2 * W) tile<W, 2>(index, count, b, top, left, square);
      if (end - left == W) tile<W, 1>(index, count, b, top, left, square);
    }
  }

  template <Index W>
  QB_INLINE static void run(const SparseView& a, Range rows, const Table& b, Table* out) {
    // The rows of b that a chunk selects stay in the first cache while every tile reads them.
    constexpr Index kChunk = 48;
    Table square(b.stride(), b.stride());
    for (Index i = rows.begin; i < rows.end; ++i) {
      std::fill(square.row(0), square.row(square.rows()), 0.0);
      for (Index e = a.start[i]; e < a.start[i + 1]; e += kChunk) {
        const Index next = std::min<Index>(e + 2 * kChunk, a.start[rows.end]);
        for (Index f = e + kChunk; f < next; ++f) prefetch(b.row(a.index[f]), b.cols());
        add<W>(a.index + e, std::min<Index>(kChunk, a.start[i + 1] - e), b, square);
      }
      for (Index k = 0; k < b.cols(); ++k) {
        std::copy_n(square.row(k), k + 1, out->row(i) + packed_size(k));
      }
    }
  }
};

}  // namespace

void sum_outer_products(const SparseView& a, const Table& b, Table& out, const Runtime& runtime) {
  out.reshape(a.rows, packed_size(b.cols()));
  runtime.for_each(split_rows(a, out.stride(), 8 * out.stride()),
                   [&](Range rows) { dispatch<SparseGram>(runtime.isa(), a, rows, b, &out); });
}

}  // namespace qb
