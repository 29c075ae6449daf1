#include "models/completion/accumulate.h"

#include <algorithm>

#include "math/gather.h"

namespace qb::completion {
namespace {

// `sums` adds the other side's moments of (v, c, 1), and `weighted` adds y (v, c, 1). The
// regressors are (v, 1) and the target is y - c, so the last two packed rows trade places.
template <class Number>
QB_INLINE void fold_with_offsets(Number* sums, const Number* weighted, Index rank) {
  Number* offset_row = sums + packed_size(rank);
  Number* unit_row = sums + packed_size(rank + 1);
  const Number offset_squares = offset_row[rank];
  const Number offset_sum = unit_row[rank];
  for (Index l = 0; l < rank; ++l) {
    unit_row[l] = weighted[l] - std::exchange(offset_row[l], unit_row[l]);
  }
  offset_row[rank] = unit_row[rank + 1];
  unit_row[rank] = weighted[rank + 1] - offset_sum;
  unit_row[rank + 1] = offset_squares - 2 * weighted[rank];
}

template <class Number>
QB_INLINE void fold_without_offsets(Number* sums, const Number* weighted, Index rank) {
  std::copy_n(weighted, rank, sums + packed_size(rank));
  sums[packed_at(rank, rank)] = 0;
}

// One pass over the lines, for one tile of the other side.
struct Pass {
  Index dimension;
  bool offsets;
  bool first_tile;
  Index* cursors;  // where each line's entries in this tile begin
  Table* sums;
  const double* cell_weights;
};

QB_INLINE Range next_entries(const SparseView& cells, Index i, Range tile, const Pass& pass) {
  const Index begin =
      pass.first_tile ? cells.entries_within(i, {tile.begin, cells.cols}).begin : pass.cursors[i];
  const Range entries = cells.entries_from(begin, i, tile.end);
  pass.cursors[i] = entries.end;
  return entries;
}

// Within a tile, a line's few entries and its sums are far from the last line's.
QB_INLINE void prefetch_line(const SparseView& cells, Index i, const Pass& pass) {
  constexpr Index kDoubles = kCacheLineBytes / Index{sizeof(double)};
  const Index begin = pass.first_tile ? cells.start[i] : pass.cursors[i];
  for (Index e = begin; e < std::min<Index>(begin + 4 * kDoubles, cells.start[i + 1]);
       e += kDoubles) {
    __builtin_prefetch(cells.index + e);
    __builtin_prefetch(cells.value + e);
  }
  for (Index k = 0; k < pass.sums->cols(); k += kDoubles) __builtin_prefetch(pass.sums->row(i) + k);
}

// Adds up packed moments, a strip of each row at a time, with the strip's sums in registers.
template <class Number>
class MomentSums {
 public:
  MomentSums(const Gathered<Number>& moments, Index dimension)
      : moments_(moments),
        dimension_(dimension),
        sums_(moments.stride()),
        weighted_(moments.stride()) {}

  template <Index W>
  QB_INLINE static void run(const SparseView& cells, Range lines, const Gathered<Number>& moments,
                            const Pass& pass) {
    MomentSums sums(moments, pass.dimension);
    for (Index i = lines.begin; i < lines.end; ++i) {
      if (i + 1 < lines.end) prefetch_line(cells, i + 1, pass);
      const Range entries = next_entries(cells, i, moments.lines(), pass);
      double* out = pass.sums->row(i);
      if (pass.first_tile) std::fill_n(out, moments.cols(), 0.0);
      for (Index e = entries.begin; e < entries.end; e += kFloatRun) {
        const double squares =
            sums.take(cells, pass.cell_weights, {e, std::min(e + kFloatRun, entries.end)});
        sums.add_to<W>(out, pass.offsets);
        out[moments.cols() - 1] += squares;
      }
    }
  }

 private:
  struct Entry {
    const Number* row;
    Number weight;
    Number weighted_value;
  };

  // Returns the entries' weighted sum of squares, which needs double precision.
  QB_INLINE double take(const SparseView& cells, const double* cell_weights, Range run) {
    const Index last = moments_.cols() - 1;
    count_ = run.size();
    double squares = 0;
    for (Index e = run.begin; e < run.end; ++e) {
      const Number* row = moments_.row(cells.index[e]);
      const double weight = cell_weights ? cell_weights[e] : 1;
      const double value = weight * cells.value[e];
      entries_[e - run.begin] = {row, static_cast<Number>(weight), static_cast<Number>(value)};
      squares += value * cells.value[e] * row[last];
    }
    return squares;
  }

  // Covers the `places` with strips of N vectors, and then with narrower ones.
  template <Index W, int N, bool kByValue>
  QB_INLINE void add_strips(Range places) {
    using L = Pack<W, Number>;
    for (; places.size() > (N - 1) * L::kCount; places.begin += N * L::kCount) {
      typename L::Vec sum[N] = {};
      typename L::Vec weighted[N] = {};
      for (const Entry* entry = entries_; entry < entries_ + count_; ++entry) {
        const typename L::Vec* x = L::at(entry->row + places.begin);
        QB_UNROLL for (int v = 0; v < N; ++v) {
          sum[v] += x[v] * entry->weight;
          if (kByValue) weighted[v] += x[v] * entry->weighted_value;
        }
      }
      QB_UNROLL for (int v = 0; v < N; ++v) {
        L::at(sums_.data() + places.begin)[v] = sum[v];
        if (kByValue) L::at(weighted_.data() + places.begin)[v] = weighted[v];
      }
    }
    if constexpr (N > 1) add_strips<W, N / 2, kByValue>(places);
  }

  template <Index W>
  QB_INLINE void add_to(double* out, bool offsets) {
    constexpr Index kLanes = Pack<W, Number>::kCount;
    const Index means = packed_size(dimension_);
    const Index split = means / kLanes * kLanes;
    add_strips<W, 8, false>({0, split});
    add_strips<W, 4, true>({split, moments_.cols()});
    if (offsets) {
      fold_with_offsets(sums_.data(), weighted_.data() + means, dimension_ - 1);
    } else {
      fold_without_offsets(sums_.data(), weighted_.data() + means, dimension_);
    }
    add_to_doubles<W>(sums_.data(), moments_.cols(), out);
  }

  const Gathered<Number>& moments_;
  Index dimension_;
  Buffer<Number> sums_;
  Buffer<Number> weighted_;
  Index count_ = 0;
  Entry entries_[kFloatRun];
};

template <class Number>
void sum_moments(const SparseView& cells, Side& other, const Vector& weights, const Summing& how,
                 Table& sums, const Runtime& runtime) {
  const Table& moments = other.moments(runtime);
  sums.reshape(cells.rows, moments.cols());
  const std::vector<Range> tiles =
      cache_tiles(cells, how.others, moments.cols() * Index{sizeof(Number)});
  const Index tile_share = cells.cols / std::max<Index>(tiles[0].size(), 1);
  const Blocks blocks =
      split_rows(cells, how.lines, (moments.cols() / 4 + 8) / std::max<Index>(tile_share, 1) + 1,
                 moments.cols());
  Buffer<Index> cursors(cells.rows);
  Pass pass{other.dimension(), how.offsets, true, cursors.data(), &sums, how.cell_weights};
  Gathered<Number> gathered;
  for (const Range tile : tiles) {
    gathered.reshape(tile, moments.cols(), kCacheLineBytes);
    gathered.fill(moments, weights.size() > 0 ? weights.data() : nullptr, runtime);
    runtime.for_each(blocks, [&](Range lines) {
      dispatch_widest<MomentSums<Number>>(runtime.isa(), cells, lines, gathered, pass);
    });
    pass.first_tile = false;
  }
}

// A draw's moments are outer products, which are quicker to make than to fetch.
template <class Number>
void sum_draws(const SparseView& cells, Side& other, const Vector& weights, const Summing& how,
               Table& sums, const Runtime& runtime) {
  const Table means = other.means(runtime);
  const Index d = other.dimension();
  Gathered<Number> gathered;
  gathered.reshape(how.others, d + 2, kCacheLineBytes);
  runtime.for_each(split_evenly(how.others, 16 * d + 64), [&](Range lines) {
    // The regressors, the target where y is 0, and what y is multiplied by.
    Vector terms = Vector::Zero(d + 2);
    terms[d + 1] = 1;
    for (Index j = lines.begin; j < lines.end; ++j) {
      std::copy_n(means.row(j), d, terms.data());
      if (how.offsets) terms[d] = -std::exchange(terms[d - 1], 1);
      gathered.set_row(j, terms.data(), std::sqrt(weight_of(weights, j)));
    }
  });
  sum_outer_products(cells, how.lines, gathered, sums, runtime);
}

}  // namespace

void accumulate(const SparseView& cells, Side& other, const Vector& other_weights,
                const Summing& how, Table& sums, const Runtime& runtime) {
  const bool by_means = other.is_draw() && !how.cell_weights;
  const auto in_floats = by_means ? sum_draws<float> : sum_moments<float>;
  const auto in_doubles = by_means ? sum_draws<double> : sum_moments<double>;
  (how.floats ? in_floats : in_doubles)(cells, other, other_weights, how, sums, runtime);
}

}  // namespace qb::completion
