#include "math/product.h"

namespace qb {
namespace {

// Both take up to four columns at a time, so that the long vector is read less often.
struct TimesVector {
  template <Index W, int Columns>
  QB_INLINE static void add(const MatrixView& a, Index first, const double* x, double* out) {
    const double* column = a.data + first * a.col_step;
    Index i = 0;
    for (; i + W <= a.rows; i += W) {
      typename Simd<W>::Vec sum = *Simd<W>::at(out + i);
      QB_UNROLL for (int c = 0; c < Columns; ++c) {
        sum += *Simd<W>::at(column + c * a.col_step + i) * x[c];
      }
      *Simd<W>::at(out + i) = sum;
    }
    for (; i < a.rows; ++i) {
      for (int c = 0; c < Columns; ++c) out[i] += column[c * a.col_step + i] * x[c];
    }
  }

  template <Index W>
  QB_INLINE static void run(const MatrixView& a, const double* x, double* out) {
    Index j = 0;
    for (; j + 4 <= a.cols; j += 4) {
      const double weights[4] = {x[j], x[j + 1], x[j + 2], x[j + 3]};
      add<W, 4>(a, j, weights, out);
    }
    for (; j < a.cols; ++j) add<W, 1>(a, j, x + j, out);
  }
};

struct TransposeTimesVector {
  template <Index W, int Columns>
  QB_INLINE static void add(const MatrixView& a, Index first, const double* x, double* out) {
    const double* column = a.data + first * a.col_step;
    typename Simd<W>::Vec sums[Columns] = {};
    Index i = 0;
    for (; i + W <= a.rows; i += W) {
      QB_UNROLL for (int c = 0; c < Columns; ++c) {
        sums[c] += *Simd<W>::at(column + c * a.col_step + i) * *Simd<W>::at(x + i);
      }
    }
    QB_UNROLL for (int c = 0; c < Columns; ++c) {
      out[first + c] +=
          Simd<W>::sum(&sums[c]) + dot(column + c * a.col_step + i, x + i, a.rows - i);
    }
  }

  template <Index W>
  QB_INLINE static void run(const MatrixView& a, const double* x, double* out) {
    Index j = 0;
    for (; j + 4 <= a.cols; j += 4) add<W, 4>(a, j, x, out);
    for (; j < a.cols; ++j) add<W, 1>(a, j, x, out);
  }
};

}  // namespace

void multiply_add(const MatrixView& a, const double* x, double* out, Isa isa) {
  if (a.row_step == 1) {
    dispatch<TimesVector>(isa, a, x, out);
  } else {
    dispatch<TransposeTimesVector>(isa, a.transposed(), x, out);
  }
}

}  // namespace qb
