#include "math/panels.h"

namespace qb {
namespace {

constexpr Index kHeight = 32;

// A slab of a panel stays in the first cache while every group of b's columns reads it.
constexpr Index kSlab = 128;

Index panels_for(Index rows) { return (rows + kHeight - 1) / kHeight; }

// The vectors run down the panel, so that no lane is wasted whatever b's width.
struct PanelProduct {
  struct Slab {
    const float* panel;
    const float* b;
    Index length;
    Index width;  // of b
    Index ahead = 0;
  };

  template <Index W, int Cols>
  QB_INLINE static void tile(const Slab& slab, Index first, Index count, double* sums) {
    if constexpr (Cols > 1) {
      if (count < Cols) return tile<W, Cols - 1>(slab, first, count, sums);
    }
    using P = Pack<W, float>;
    for (Index top = 0; top < kHeight; top += 2 * P::kCount) {
      typename P::Vec sum[Cols][2] = {};
      const float* a = slab.panel + top;
      const float* b = slab.b + first;
      for (Index k = 0; k < slab.length; ++k, a += kHeight, b += slab.width) {
        __builtin_prefetch(a + slab.ahead);
        if (W == 8) __builtin_prefetch(a + slab.ahead + P::kCount);
        QB_UNROLL for (int c = 0; c < Cols; ++c) {
          sum[c][0] += P::at(a)[0] * b[c];
          sum[c][1] += P::at(a)[1] * b[c];
        }
      }
      float done[2 * P::kCount];
      QB_UNROLL for (int c = 0; c < Cols; ++c) {
        P::at(done)[0] = sum[c][0];
        P::at(done)[1] = sum[c][1];
        add_to_doubles<W>(done, 2 * P::kCount, sums + (first + c) * kHeight + top);
      }
    }
  }

  template <Index W>
  QB_INLINE static void run(const Slab& whole, Range rows, Table* out) {
    const Index width = whole.width;
    // As many sums as leave the operands room in the registers.
    constexpr int kCols = W == 8 ? 13 : 6;
    const Index groups = (width + kCols - 1) / kCols;
    Buffer<double> sums(width * kHeight, 0);
    for (Index k = 0; k < whole.length; k += kSlab) {
      Slab slab{whole.panel + k * kHeight, whole.b + k * width, std::min(kSlab, whole.length - k),
                width};
      for (Index g = 0; g < groups; ++g) {
        // Each group fetches part of the next slab, so that memory is never idle.
        slab.ahead = (g + 1) * slab.length / groups * kHeight;
        const Index first = g * width / groups;
        tile<W, kCols>(slab, first, (g + 1) * width / groups - first, sums.data());
      }
    }
    for (Index r = 0; r < rows.size(); ++r) {
      for (Index c = 0; c < width; ++c) (*out)(rows.begin + r, c) = sums[c * kHeight + r];
    }
  }
};

// Goes across several panels at each column, since a's columns may be far apart.
struct FillPanels {
  template <Index W>
  QB_INLINE static void run(const MatrixView& a, Range panels, double factor, float* values) {
    using HalfFloats = typename VectorTypes<W>::HalfFloats;
    for (Index k = 0; k < a.cols; ++k) {
      for (Index top = panels.begin * kHeight; top < panels.end * kHeight; top += kHeight) {
        float* out = values + top * a.cols + k * kHeight;
        const double* first = a.data + top * a.row_step + k * a.col_step;
        // Spare rows repeat the last one.
        const Index last = std::min(kHeight, a.rows - top) - 1;
        QB_UNROLL for (Index r = 0; r < kHeight; r += W) {
          typename Simd<W>::Vec x = {};
          if (a.row_step == 1 && r + W <= last + 1) {
            x = *Simd<W>::at(first + r);
          } else {
            QB_UNROLL for (Index w = 0; w < W; ++w) x[w] =
                first[std::min(r + w, last) * a.row_step];
          }
          *reinterpret_cast<HalfFloats*>(out + r) = __builtin_convertvector(x * factor, HalfFloats);
        }
      }
    }
  }
};

}  // namespace

Panels::Panels(const MatrixView& a, double factor, const Runtime& runtime)
    : rows_(a.rows), cols_(a.cols), values_(panels_for(rows_) * kHeight * cols_ + kSlab * kHeight) {
  runtime.for_each(split_evenly(panels_for(rows_), kTaskWork + 1, a.row_step == 1 ? 4 : 1),
                   [&](Range panels) {
                     dispatch<FillPanels>(runtime.isa(), a, panels, factor, values_.data());
                   });
}

void Panels::multiply(const Table& b, Table& out, const Runtime& runtime) const {
  const Index width = b.cols();
  Buffer<float> floats(cols_ * width);
  runtime.for_each(split_evenly(cols_, 16 * width), [&](Range lines) {
    for (Index k = lines.begin; k < lines.end; ++k) {
      for (Index c = 0; c < width; ++c) floats[k * width + c] = static_cast<float>(b(k, c));
    }
  });
  out.reshape(rows_, width);
  runtime.for_each(split_evenly(panels_for(rows_), kHeight * cols_ * width), [&](Range panels) {
    for (Index p = panels.begin; p < panels.end; ++p) {
      const PanelProduct::Slab whole{values_.data() + p * kHeight * cols_, floats.data(), cols_,
                                     width};
      dispatch_widest<PanelProduct>(runtime.isa(), whole,
                                    Range{p * kHeight, std::min((p + 1) * kHeight, rows_)}, &out);
    }
  });
}

}  // namespace qb
