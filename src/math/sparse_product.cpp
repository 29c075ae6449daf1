#include <algorithm>

#include "math/product.h"

namespace qb {
namespace {

constexpr Index kTileBytes = 8 << 20;
constexpr Index kChunk = 16;

// For each row in `rows`, adds to out the rows of b that its entries in `tile` select.
template <bool Weighted>
struct SparseProduct {
  template <Index W, int Vectors>
  QB_INLINE static void strip(const SparseView& a, Range entries, const double* b, Index stride,
                              double* out) {
    using Vec = typename Simd<W>::Vec;
    Vec* target = Simd<W>::at(out);
    Vec sum[Vectors];
    QB_UNROLL for (int v = 0; v < Vectors; ++v) sum[v] = target[v];
    for (Index e = entries.begin; e < entries.end; ++e) {
      const Vec* source = Simd<W>::at(b + a.index[e] * stride);
      const double weight = Weighted ? a.value[a.by_column ? a.index[e] : e] : 1.0;
      QB_UNROLL for (int v = 0; v < Vectors; ++v) sum[v] += source[v] * weight;
    }
    QB_UNROLL for (int v = 0; v < Vectors; ++v) target[v] = sum[v];
  }

  // Covers `width` doubles with the widest strips that fit in registers.
  template <Index W, int Vectors = 12>
  QB_INLINE static void strips(const SparseView& a, Range entries, const double* b, Index stride,
                               double* out, Index width) {
    constexpr Index kStep = W * Vectors;
    for (; width >= kStep; width -= kStep, b += kStep, out += kStep) {
      strip<W, Vectors>(a, entries, b, stride, out);
    }
    if constexpr (Vectors > 1) {
      strips<W, (Vectors > 8 ? 8 : Vectors - 1)>(a, entries, b, stride, out, width);
    }
  }

  template <Index W>
  QB_INLINE static void run(const SparseView& a, Range rows, Range tile, const Table& b,
                            Table* out) {
    // A chunk of entries is finished across all strips while its rows of b are streaming in.
    const Index chunk = b.stride() > 12 * W ? kChunk : a.entries();
    for (Index i = rows.begin; i < rows.end; ++i) {
      if (tile.begin == 0) std::fill(out->row(i), out->row(i + 1), 0.0);
      const Range entries = entries_in(a, i, tile);
      for (Index e = entries.begin; e < entries.end; e += chunk) {
        strips<W>(a, {e, std::min(e + chunk, entries.end)}, b.row(0), b.stride(), out->row(i),
                  b.stride());
      }
    }
  }

  QB_INLINE static Range entries_in(const SparseView& a, Index row, Range tile) {
    const std::int32_t* first = a.index + a.start[row];
    const std::int32_t* last = a.index + a.start[row + 1];
    if (tile.begin > 0) first = std::lower_bound(first, last, tile.begin);
    if (tile.end < a.cols) last = std::lower_bound(first, last, tile.end);
    return {first - a.index, last - a.index};
  }
};

// Tiles of b that fit in the last cache. Each tile costs a pass over the output, so there are no
// more of them than leaves a row several entries in each.
Index count_tiles(const SparseView& a, const Table& b) {
  const Index to_fit = b.rows() * b.stride() * Index{sizeof(double)} / kTileBytes;
  const Index worthwhile = a.entries() / std::max<Index>(a.rows, 1) / 24;
  return std::min(to_fit, worthwhile) + 1;
}

}  // namespace

Blocks split_rows(const SparseView& a, Index work_per_entry, Index work_per_row) {
  Blocks blocks;
  Index begin = 0;
  for (Index end = 1; end <= a.rows; ++end) {
    const Index work =
        (a.start[end] - a.start[begin]) * work_per_entry + (end - begin) * work_per_row;
    if (work < kTaskWork && end < a.rows) continue;
    blocks.push_back({begin, end});
    begin = end;
  }
  return blocks;
}

void multiply(const SparseView& a, const Table& b, Table& out, const Runtime& runtime) {
  out.reshape(a.rows, b.cols());
  const Index tiles = count_tiles(a, b);
  const Blocks blocks = split_rows(a, b.stride() / tiles + 1, b.stride());
  for (Index t = 0; t < tiles; ++t) {
    const Range tile{t * a.cols / tiles, (t + 1) * a.cols / tiles};
    runtime.for_each(blocks, [&](Range rows) {
      if (a.value != nullptr) {
        dispatch<SparseProduct<true>>(runtime.isa(), a, rows, tile, b, &out);
      } else {
        dispatch<SparseProduct<false>>(runtime.isa(), a, rows, tile, b, &out);
      }
    });
  }
}

}  // namespace qb
