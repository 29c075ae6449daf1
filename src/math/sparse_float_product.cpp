#include "math/float_product.h"
#include "math/gather.h"

namespace qb {
namespace {

// For each row in `rows`, adds to out the rows of b that its entries among b's lines select.
template <bool kWeighted>
struct SparseFloatProduct {
  // Two entries are in flight at once, since each sum waits for its last addition.
  template <Index W, int N>
  QB_INLINE static void strip(const SparseView& a, const float* values, Range entries,
                              const Gathered<float>& b, Index k, double* out) {
    using P = Pack<W, float>;
    typename P::Vec sums[2][N] = {};
    const float* origin = b.row(b.lines().begin) + k;
    for (Index e = entries.begin; e < entries.end; e += 2) {
      QB_UNROLL for (Index c = 0; c < 2; ++c) {
        if (e + c == entries.end) break;
        const auto* row = P::at(origin + (a.index[e + c] - b.lines().begin) * b.stride());
        const float weight = kWeighted ? values[e + c] : 1;
        QB_UNROLL for (int n = 0; n < N; ++n) sums[c][n] += weight * row[n];
      }
    }
    float total[N * P::kCount];
    QB_UNROLL for (int n = 0; n < N; ++n) P::at(total)[n] = sums[0][n] + sums[1][n];
    add_to_doubles<W>(total, std::min(b.cols() - k, N * P::kCount), out + k);
  }

  template <Index W, int N = 4>
  QB_INLINE static void strips(const SparseView& a, const float* values, Range entries,
                               const Gathered<float>& b, Index k, double* out) {
    constexpr Index kLanes = Pack<W, float>::kCount;
    for (; b.cols() - k > (N - 1) * kLanes; k += N * kLanes)
      strip<W, N>(a, values, entries, b, k, out);
    if constexpr (N > 1) strips<W, N - 1>(a, values, entries, b, k, out);
  }

  template <Index W>
  QB_INLINE static void run(const SparseView& a, const float* values, Range rows,
                            const Gathered<float>& b, Index* cursors, Table* out) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      if (b.lines().begin == 0) std::fill(out->row(i), out->row(i + 1), 0.0);
      const Range entries = a.entries_from(cursors[i], i, b.lines().end);
      cursors[i] = entries.end;
      for (Index e = entries.begin; e < entries.end; e += kFloatRun) {
        strips<W>(a, values, {e, std::min(e + kFloatRun, entries.end)}, b, 0, out->row(i));
      }
    }
  }
};

}  // namespace

void multiply(const SparseView& a, const float* values, const Table& b, Table& out,
              const Runtime& runtime) {
  out.reshape_unset(a.rows, b.cols());
  const std::vector<Range> tiles = cache_tiles(a, {0, a.cols}, b.stride() * Index{sizeof(float)});
  const Blocks blocks =
      split_rows(a, b.stride() / static_cast<Index>(tiles.size()) + 1, b.stride());
  std::vector<Index> cursors(a.start, a.start + a.rows);
  Gathered<float> gathered;
  for (const Range tile : tiles) {
    gathered.reshape(tile, b.cols(), kVectorBytes);
    gathered.fill(b, nullptr, runtime);
    runtime.for_each(blocks, [&](Range rows) {
      if (values != nullptr) {
        dispatch<SparseFloatProduct<true>>(runtime.isa(), a, values, rows, gathered, cursors.data(),
                                           &out);
      } else {
        dispatch<SparseFloatProduct<false>>(runtime.isa(), a, values, rows, gathered,
                                            cursors.data(), &out);
      }
    });
  }
}

}  // namespace qb
