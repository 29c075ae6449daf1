#include "models/completion/accumulate.h"

#include <algorithm>

#include "math/gather.h"

namespace qb::completion {
namespace {

constexpr Index kLineBytes = 64;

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

// The scan reads what the sums will read next, where a search would miss the cache at each step.
QB_INLINE Range next_entries(const SparseView& cells, Index i, Range tile, const Pass& pass) {
  const Index begin =
      pass.first_tile ? cells.entries_within(i, {tile.begin, cells.cols}).begin : pass.cursors[i];
  Index end = tile.end == cells.cols ? cells.start[i + 1] : begin;
  while (end < cells.start[i + 1] && cells.index[end] < tile.end) ++end;
  pass.cursors[i] = end;
  return {begin, end};
}

// Adds up packed moments. It is bound by the cache's bandwidth, so it reads each row once.
// Without weights, the compiler drops the multiplications by 1.
template <class Number, bool kWeighted>
class MomentSums {
 public:
  MomentSums(const Gathered<Number>& moments, Index dimension)
      : moments_(moments),
        dimension_(dimension),
        sums_(moments.stride(), 0),
        weighted_(moments.stride(), 0) {}

  template <Index W>
  QB_INLINE static void run(const SparseView& cells, Range lines, const Gathered<Number>& moments,
                            const Pass& pass) {
    MomentSums sums(moments, pass.dimension);
    for (Index i = lines.begin; i < lines.end; ++i) {
      const Range entries = next_entries(cells, i, moments.lines(), pass);
      double* out = pass.sums->row(i);
      if (pass.first_tile) std::fill_n(out, moments.cols(), 0.0);
      for (Index e = entries.begin; e < entries.end; e += kGroup) {
        sums.add_group<W>(cells, pass.cell_weights, {e, entries.end});
        const Index done = e + kGroup - entries.begin;
        if (done >= entries.size() || done % kFloatRun == 0) sums.empty_into<W>(out, pass.offsets);
      }
    }
  }

 private:
  static constexpr int kGroup = 4;
  static constexpr Index kAhead = 8;

  // Adds the first few of the entries, and asks the cache for some later ones.
  template <Index W>
  QB_INLINE void add_group(const SparseView& cells, const double* cell_weights, Range entries) {
    using L = Pack<W, Number>;
    constexpr Index kPerLine = kLineBytes / Index{sizeof(Number)};
    const Number* x[kGroup];
    const Number* later[kGroup];
    Number y[kGroup];
    Number w[kGroup];
    const Index width = moments_.cols();
    double squares = 0;
    QB_UNROLL for (int r = 0; r < kGroup; ++r) {
      const Index e = std::min(entries.begin + r, entries.end - 1);
      x[r] = r < entries.size() ? moments_.row(cells.index[e]) : moments_.zeros();
      later[r] = moments_.row(cells.index[std::min(e + kAhead, entries.end - 1)]);
      const double weight = kWeighted ? cell_weights[e] : 1;
      w[r] = static_cast<Number>(weight);
      y[r] = static_cast<Number>(weight * cells.value[e]);
      squares += weight * cells.value[e] * cells.value[e] * x[r][width - 1];
    }
    squares_ += squares;
    Number* sums = sums_.data();
    for (Index line = 0; line < width; line += kPerLine) {
      QB_UNROLL for (int r = 0; r < kGroup; ++r) __builtin_prefetch(later[r] + line);
      QB_UNROLL for (Index v = 0; v < kPerLine / L::kCount; ++v) {
        L::at(sums + line)[v] += (L::at(x[0] + line)[v] * w[0] + L::at(x[1] + line)[v] * w[1]) +
                                 (L::at(x[2] + line)[v] * w[2] + L::at(x[3] + line)[v] * w[3]);
      }
    }
    Number* weighted = weighted_.data();
    for (Index k = packed_size(dimension_); k < width; k += L::kCount, weighted += L::kCount) {
      *L::at(weighted) += (*L::at(x[0] + k) * y[0] + *L::at(x[1] + k) * y[1]) +
                          (*L::at(x[2] + k) * y[2] + *L::at(x[3] + k) * y[3]);
    }
  }

  template <Index W>
  QB_INLINE void empty_into(double* out, bool offsets) {
    if (offsets) {
      fold_with_offsets(sums_.data(), weighted_.data(), dimension_ - 1);
    } else {
      fold_without_offsets(sums_.data(), weighted_.data(), dimension_);
    }
    add_to_doubles<W>(sums_.data(), moments_.cols(), out);
    out[moments_.cols() - 1] += std::exchange(squares_, 0);
    std::fill(sums_.begin(), sums_.end(), Number{0});
    std::fill_n(weighted_.begin(), dimension_ + 1, Number{0});
  }

  const Gathered<Number>& moments_;
  Index dimension_;
  Buffer<Number> sums_;
  Buffer<Number> weighted_;
  double squares_ = 0;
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
    gathered.reshape(tile, moments.cols(), kLineBytes);
    runtime.for_each(split_evenly(tile, 4 * moments.cols()), [&](Range lines) {
      for (Index j = lines.begin; j < lines.end; ++j) {
        gathered.set_row(j, moments.row(j), weight_of(weights, j));
      }
    });
    runtime.for_each(blocks, [&](Range lines) {
      if (how.cell_weights)
        return dispatch<MomentSums<Number, true>>(runtime.isa(), cells, lines, gathered, pass);
      dispatch<MomentSums<Number, false>>(runtime.isa(), cells, lines, gathered, pass);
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
  gathered.reshape(how.others, d + 2, kVectorBytes);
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
