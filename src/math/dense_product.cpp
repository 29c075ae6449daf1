#include <algorithm>

#include "math/product.h"

namespace qb {
namespace {

// out += a b, where b and out have `stride` doubles to a row.
struct DenseProduct {
  // Rows x Vectors sums stay in registers: 4 x 3 leaves room for the operands in 16 of them.
  template <Index W, int Rows, int Vectors>
  QB_INLINE static void tile(const MatrixView& a, const double* b, double* out, Index stride) {
    using Vec = typename Simd<W>::Vec;
    Vec sum[Rows][Vectors] = {};
    const double* column = a.data;
    // Rows further down: the next band's, or a few cache lines on where rows are adjacent.
    const Index ahead = a.row_step == 1 ? 24 : Rows * a.row_step;
    for (Index k = 0; k < a.cols; ++k, column += a.col_step, b += stride) {
      __builtin_prefetch(column + ahead + (k & 3) * a.row_step);
      const Vec* factor = Simd<W>::at(b);
      QB_UNROLL for (int r = 0; r < Rows; ++r) {
        const double weight = column[r * a.row_step];
        QB_UNROLL for (int v = 0; v < Vectors; ++v) sum[r][v] += factor[v] * weight;
      }
    }
    QB_UNROLL for (int r = 0; r < Rows; ++r) {
      Vec* target = Simd<W>::at(out + r * stride);
      QB_UNROLL for (int v = 0; v < Vectors; ++v) target[v] += sum[r][v];
    }
  }

  template <Index W, int Rows>
  QB_INLINE static void band(const MatrixView& a, const double* b, double* out, Index stride) {
    Index j = 0;
    // Four vectors go as two pairs: a lone vector cannot keep the adders busy.
    for (; stride - j >= 3 * W && stride - j != 4 * W; j += 3 * W) {
      tile<W, Rows, 3>(a, b + j, out + j, stride);
    }
    for (; stride - j >= 2 * W; j += 2 * W) tile<W, Rows, 2>(a, b + j, out + j, stride);
    if (stride - j >= W) tile<W, Rows, 1>(a, b + j, out + j, stride);
    if constexpr (W > kMaxLanes) {
      j = stride - kMaxLanes;
      if (stride % W > 0) tile<kMaxLanes, Rows, 1>(a, b + j, out + j, stride);
    }
  }

  template <Index W>
  QB_INLINE static void run(const MatrixView& a, const double* b, double* out, Index stride) {
    // A slab of b stays in cache. Down the columns of a, prefetchers follow few streams at once.
    const Index slab = a.col_step == 1 ? 128 : 32;
    for (Index k = 0; k < a.cols; k += slab) {
      const MatrixView part = a.col_range({k, std::min(k + slab, a.cols)});
      Index i = 0;
      for (; i + 4 <= a.rows; i += 4) {
        band<W, 4>(part.row_range({i, i + 4}), b + k * stride, out + i * stride, stride);
      }
      for (; i < a.rows; ++i) {
        band<W, 1>(part.row_range({i, i + 1}), b + k * stride, out + i * stride, stride);
      }
    }
  }
};

// Narrow tables keep the kernel well below its peak, so their tasks are made smaller.
Index work_per_entry(const Table& b) { return b.stride() + 48; }

// For a short, wide a: each task takes a stretch of the inner dimension.
Table multiply_by_stretches(const MatrixView& a, const Table& b, const Runtime& runtime) {
  const Blocks stretches = split_evenly(a.cols, a.rows * work_per_entry(b), 128);
  return runtime.sum(stretches, Table(a.rows, b.cols()), [&](Range inner) {
    Table part(a.rows, b.cols());
    multiply_add(a.col_range(inner), b, part, runtime.isa(), inner.begin);
    return part;
  });
}

}  // namespace

void multiply(const MatrixView& a, const Table& b, Table& out, const Runtime& runtime) {
  if (a.cols > 4 * a.rows) {
    out = multiply_by_stretches(a, b, runtime);
    return;
  }
  out.reshape_unset(a.rows, b.cols());
  const Blocks blocks = split_evenly(a.rows, a.cols * work_per_entry(b), a.col_step == 1 ? 4 : 512);
  runtime.for_each(blocks, [&](Range rows) {
    std::fill(out.row(rows.begin), out.row(rows.end), 0.0);
    dispatch_widest<DenseProduct>(runtime.isa(), a.row_range(rows), b.row(0), out.row(rows.begin),
                                  b.stride());
  });
}

void multiply_add(const MatrixView& a, const Table& b, Table& out, Isa isa, Index first) {
  dispatch_widest<DenseProduct>(isa, a, b.row(first), out.row(0), b.stride());
}

}  // namespace qb
