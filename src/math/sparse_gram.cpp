#include <algorithm>

#include "math/gather.h"

namespace qb {
namespace {

// The sums are made in a square, a few rows at a time, and only up to the diagonal.
template <class Number>
struct SparseGram {
  // A chunk of gathered rows stays in the first cache while every tile reads it.
  static constexpr Index kChunk = 64;

  // Rows of the square in a tile. AVX-512 has twice the registers.
  template <Index W>
  static constexpr Index kRows = W == 8 ? 8 : 4;

  template <Index W, int Vectors>
  QB_INLINE static void tile(const Number* x, Index count, Index stride, Index top, Index left,
                             Number* square) {
    using L = Pack<W, Number>;
    typename L::Vec sum[kRows<W>][Vectors];
    QB_UNROLL for (int r = 0; r < kRows<W>; ++r) {
      QB_UNROLL for (int v = 0; v < Vectors; ++v) {
        sum[r][v] = L::at(square + (top + r) * stride + left)[v];
      }
    }
    for (Index e = 0; e < count; ++e, x += stride) {
      QB_UNROLL for (int r = 0; r < kRows<W>; ++r) {
        QB_UNROLL for (int v = 0; v < Vectors; ++v) sum[r][v] += L::at(x + left)[v] * x[top + r];
      }
    }
    QB_UNROLL for (int r = 0; r < kRows<W>; ++r) {
      QB_UNROLL for (int v = 0; v < Vectors; ++v) {
        L::at(square + (top + r) * stride + left)[v] = sum[r][v];
      }
    }
  }

  template <Index W>
  QB_INLINE static void add(const Number* x, Index count, Index stride, Index order,
                            Number* square) {
    constexpr Index kLanes = Pack<W, Number>::kCount;
    for (Index top = 0; top < order; top += kRows<W>) {
      Index vectors = (top + kRows<W> + kLanes - 1) / kLanes;
      Index left = 0;
      for (; vectors >= 3; vectors -= 3, left += 3 * kLanes) {
        tile<W, 3>(x, count, stride, top, left, square);
      }
      if (vectors == 2) tile<W, 2>(x, count, stride, top, left, square);
      if (vectors == 1) tile<W, 1>(x, count, stride, top, left, square);
    }
  }

  // The next chunk's rows arrive while this one's are multiplied.
  QB_INLINE static void prefetch(const Gathered<Number>& b, Index line) {
    if (line < b.lines().begin || line >= b.lines().end) return;
    constexpr Index kStep = kCacheLineBytes / Index{sizeof(Number)};
    for (Index k = 0; k < b.stride(); k += kStep) __builtin_prefetch(b.row(line) + k);
  }

  template <Index W>
  QB_INLINE static void gather(const SparseView& a, Range entries, const Gathered<Number>& b,
                               Number* x) {
    using L = Pack<W, Number>;
    const Index stride = b.stride();
    const Index last = b.cols() - 1;
    for (Index e = entries.begin; e < entries.end; ++e, x += stride) {
      const Number* source = b.row(a.index[e]);
      if (e + kChunk < a.entries()) prefetch(b, a.index[e + kChunk]);
      for (Index k = 0; k < stride; k += L::kCount) *L::at(x + k) = *L::at(source + k);
      if (a.value) x[last - 1] = source[last - 1] + static_cast<Number>(a.value[e]) * source[last];
    }
  }

  template <Index W>
  QB_INLINE static void run(const SparseView& a, Range rows, const Gathered<Number>& b,
                            Table* out) {
    const Index stride = b.stride();
    const Index order = b.cols() - (a.value ? 1 : 0);
    Buffer<Number> chunk(kChunk * stride);
    Buffer<Number> square(stride * stride);
    for (Index i = rows.begin; i < rows.end; ++i) {
      std::fill(out->row(i), out->row(i + 1), 0.0);
      const Range entries = a.entries_within(i, b.lines());
      for (Index first = entries.begin; first < entries.end; first += kFloatRun) {
        std::fill(square.begin(), square.end(), Number{0});
        for (Index e = first; e < std::min(first + kFloatRun, entries.end); e += kChunk) {
          const Range some{e, std::min(e + kChunk, entries.end)};
          gather<W>(a, some, b, chunk.data());
          add<W>(chunk.data(), some.size(), stride, order, square.data());
        }
        for (Index k = 0; k < order; ++k) {
          add_to_doubles<W>(square.data() + k * stride, k + 1, out->row(i) + packed_size(k));
        }
      }
    }
  }
};

}  // namespace

template <class Number>
void sum_outer_products(const SparseView& a, Range rows, const Gathered<Number>& b, Table& out,
                        const Runtime& runtime) {
  out.reshape(a.rows, packed_size(b.cols() - (a.value ? 1 : 0)));
  runtime.for_each(split_rows(a, rows, out.stride() / 4 + 1, 2 * out.stride()), [&](Range some) {
    dispatch_widest<SparseGram<Number>>(runtime.isa(), a, some, b, &out);
  });
}

template void sum_outer_products(const SparseView&, Range, const Gathered<float>&, Table&,
                                 const Runtime&);
template void sum_outer_products(const SparseView&, Range, const Gathered<double>&, Table&,
                                 const Runtime&);

void sum_outer_products(const SparseView& a, const Table& b, Table& out, const Runtime& runtime) {
  Gathered<double> copy;
  copy.reshape({0, b.rows()}, b.cols(), kCacheLineBytes);
  copy.fill(b, nullptr, runtime);
  sum_outer_products(a.pattern(), {0, a.rows}, copy, out, runtime);
}

}  // namespace qb
