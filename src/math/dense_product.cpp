#include <algorithm>

#include "math/float_product.h"
#include "math/product.h"

namespace qb {
namespace {

// out += a b, where b and out have `stride` numbers to a row.
template <class Number>
struct DenseProduct {
  // Rows x Vectors sums stay in registers: 4 x 3 leaves room for the operands in 16 of them.
  template <Index W, int Rows, int Vectors>
  QB_INLINE static void tile(const Strided<Number>& a, const Number* b, Number* out, Index stride) {
    using P = Pack<W, Number>;
    typename P::Vec sum[Rows][Vectors] = {};
    const Number* column = a.data;
    // Rows further down: the next band's, or a few cache lines on where rows are adjacent.
    const Index ahead = a.row_step == 1 ? 24 : Rows * a.row_step;
    for (Index k = 0; k < a.cols; ++k, column += a.col_step, b += stride) {
      if (std::is_same_v<Number, double>) __builtin_prefetch(column + ahead + (k & 3) * a.row_step);
      const typename P::Vec* factor = P::at(b);
      QB_UNROLL for (int r = 0; r < Rows; ++r) {
        const Number weight = column[r * a.row_step];
        QB_UNROLL for (int v = 0; v < Vectors; ++v) sum[r][v] += factor[v] * weight;
      }
    }
    QB_UNROLL for (int r = 0; r < Rows; ++r) {
      typename P::Vec* target = P::at(out + r * stride);
      QB_UNROLL for (int v = 0; v < Vectors; ++v) target[v] += sum[r][v];
    }
  }

  template <Index W, int Rows>
  QB_INLINE static void band(const Strided<Number>& a, const Number* b, Number* out, Index stride) {
    constexpr Index kLanes = Pack<W, Number>::kCount;
    Index j = 0;
    // Four vectors go as two pairs: a lone vector cannot keep the adders busy.
    for (; stride - j >= 3 * kLanes && stride - j != 4 * kLanes; j += 3 * kLanes) {
      tile<W, Rows, 3>(a, b + j, out + j, stride);
    }
    for (; stride - j >= 2 * kLanes; j += 2 * kLanes) tile<W, Rows, 2>(a, b + j, out + j, stride);
    if (stride - j >= kLanes) tile<W, Rows, 1>(a, b + j, out + j, stride);
    if constexpr (W > kMaxLanes) {
      j = stride - kLanes / 2;
      if (stride % kLanes > 0) tile<kMaxLanes, Rows, 1>(a, b + j, out + j, stride);
    }
  }

  template <Index W, class View>
  QB_INLINE static void run(const View& a, const Number* b, Number* out, Index stride) {
    // A slab of b stays in cache. Down the columns of a, prefetchers follow few streams at once.
    const Index slab = a.col_step == 1 ? 128 : 32;
    for (Index k = 0; k < a.cols; k += slab) {
      Strided<Number> part{a.data + k * a.col_step, a.rows, std::min(slab, a.cols - k), a.row_step,
                           a.col_step};
      Index i = 0;
      for (; i + 4 <= a.rows; i += 4, part.data += 4 * a.row_step) {
        band<W, 4>(part, b + k * stride, out + i * stride, stride);
      }
      for (; i < a.rows; ++i, part.data += a.row_step) {
        band<W, 1>(part, b + k * stride, out + i * stride, stride);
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
    dispatch_widest<DenseProduct<double>>(runtime.isa(), a.row_range(rows), b.row(0),
                                          out.row(rows.begin), b.stride());
  });
}

void multiply_add(const MatrixView& a, const Table& b, Table& out, Isa isa, Index first) {
  dispatch_widest<DenseProduct<double>>(isa, a, b.row(first), out.row(0), b.stride());
}

void multiply_add(const Strided<float>& a, const float* b, float* out, Index width, Isa isa) {
  dispatch_widest<DenseProduct<float>>(isa, a, b, out, width);
}

}  // namespace qb
