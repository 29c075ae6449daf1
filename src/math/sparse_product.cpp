#include <algorithm>

#include "math/product.h"

namespace qb {
namespace {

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
      const double weight = Weighted ? a.value[e] : 1.0;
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
                            Index* cursors, Table* out) {
    // A chunk of entries is finished across all strips while its rows of b are streaming in.
    const Index chunk = b.stride() > 12 * W ? kChunk : a.entries();
    for (Index i = rows.begin; i < rows.end; ++i) {
      if (tile.begin == 0) std::fill(out->row(i), out->row(i + 1), 0.0);
      const Range entries = a.entries_from(cursors[i], i, tile.end);
      cursors[i] = entries.end;
      for (Index e = entries.begin; e < entries.end; e += chunk) {
        strips<W>(a, {e, std::min(e + chunk, entries.end)}, b.row(0), b.stride(), out->row(i),
                  b.stride());
      }
    }
  }
};

}  // namespace

// Each tile costs a pass over the output, so there are no more than leaves a row several entries in
// each.
std::vector<Range> cache_tiles(const SparseView& a, Range columns, Index bytes_per_column) {
  const Index to_fit = columns.size() * bytes_per_column / fast_cache_bytes();
  const Index per_row = a.entries() / std::max<Index>(a.rows, 1);
  const Index count =
      std::min(to_fit, per_row * columns.size() / std::max<Index>(a.cols, 1) / 24) + 1;
  std::vector<Range> tiles(count);
  for (Index t = 0; t < count; ++t) {
    tiles[t] = {columns.begin + t * columns.size() / count,
                columns.begin + (t + 1) * columns.size() / count};
  }
  return tiles;
}

Blocks split_rows(const SparseView& a, Range rows, Index work_per_entry, Index work_per_row) {
  Blocks blocks;
  Index begin = rows.begin;
  for (Index end = begin + 1; end <= rows.end; ++end) {
    const Index work =
        (a.start[end] - a.start[begin]) * work_per_entry + (end - begin) * work_per_row;
    if (work < kTaskWork && end < rows.end) continue;
    blocks.push_back({begin, end});
    begin = end;
  }
  return blocks;
}

void multiply(const SparseView& a, const Table& b, Table& out, const Runtime& runtime) {
  out.reshape(a.rows, b.cols());
  const std::vector<Range> tiles = cache_tiles(a, {0, a.cols}, b.stride() * Index{sizeof(double)});
  const Blocks blocks =
      split_rows(a, b.stride() / static_cast<Index>(tiles.size()) + 1, b.stride());
  std::vector<Index> cursors(a.start, a.start + a.rows);
  for (const Range tile : tiles) {
    runtime.for_each(blocks, [&](Range rows) {
      if (a.value != nullptr) {
        dispatch<SparseProduct<true>>(runtime.isa(), a, rows, tile, b, cursors.data(), &out);
      } else {
        dispatch<SparseProduct<false>>(runtime.isa(), a, rows, tile, b, cursors.data(), &out);
      }
    });
  }
}

}  // namespace qb
