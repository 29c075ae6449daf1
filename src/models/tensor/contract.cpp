#include "models/tensor/contract.h"

#include "math/gather.h"

namespace qb::tensor {
namespace {

// A tile's sums stay in registers, of which AVX2 has 16.
constexpr Index kTileVectors = 8;

// A few of the columns, in every other mode. A pass over the cells reads one tile, which fits in a
// cache that whole rows would overflow.
template <class Number>
struct Tile {
  static constexpr Index kLanes = kVectorBytes / Index{sizeof(Number)};

  Range columns;
  bool valued;  // are its products times the cells' values?
  bool last;    // does it end in the column of ones?
  std::vector<Gathered<Number>> modes{};
  std::vector<Number> total{};  // of the last mode's rows

  Index vectors() const {
    const Index needed = (columns.size() + kLanes - 1) / kLanes;
    return needed <= 2 ? 2 : needed <= 4 ? 4 : kTileVectors;
  }
};

// N vectors, which the compiler keeps in registers.
template <Index W, class Number, int N>
struct Strip {
  using L = Pack<W, Number>;
  static constexpr Index kCount = N * L::kCount;

  typename L::Vec at[N];

  QB_INLINE void clear() { QB_UNROLL for (int v = 0; v < N; ++v) at[v] = typename L::Vec{}; }
  QB_INLINE void load(const Number* x) {
    QB_UNROLL for (int v = 0; v < N; ++v) at[v] = L::at(x)[v];
  }
  QB_INLINE void add(const Number* x, Number factor) {
    QB_UNROLL for (int v = 0; v < N; ++v) at[v] += L::at(x)[v] * factor;
  }
  QB_INLINE void subtract(const Number* x) {
    QB_UNROLL for (int v = 0; v < N; ++v) at[v] -= L::at(x)[v];
  }
  QB_INLINE void add_product(const Number* x, const Number* y, Number factor) {
    QB_UNROLL for (int v = 0; v < N; ++v) at[v] += L::at(x)[v] * factor * L::at(y)[v];
  }
  QB_INLINE void add_times_to(const Number* x, Number* out) const {
    QB_UNROLL for (int v = 0; v < N; ++v) L::at(out)[v] += at[v] * L::at(x)[v];
  }
  QB_INLINE void add_to(Number* out) const {
    QB_UNROLL for (int v = 0; v < N; ++v) L::at(out)[v] += at[v];
  }
};

// Adds up N vectors of a tile's columns, from `first` on, over one slice after another.
template <Index W, class Number, int N, bool kValued>
class StripSums {
 public:
  QB_INLINE StripSums(const Slices& cells, const Contraction& how, const Tile<Number>& tile,
                      Index first)
      : cells_(cells),
        tile_(tile),
        values_(how.values),
        weights_(how.weights),
        next_index_(cells.others.front().data()),
        last_index_(cells.others.back().data()),
        next_rows_(tile.modes.front().row(0) + first),
        last_rows_(tile.modes.back().row(0) + first),
        total_(tile.total.data() + first),
        first_(first),
        count_(std::min(Sums::kCount, tile.columns.size() - first)) {}

  // `row` is the slice's whole row of sums.
  QB_INLINE void sum(Index slice, double* row) {
    out_ = row + tile_.columns.begin + first_;
    std::fill_n(out_, count_, 0.0);
    squares_ = 0;
    if (!cells_.fibres.empty()) {
      add_by_fibre(slice);
    } else if (shared_modes_ == 1) {
      add_by_cell<true>(slice);
    } else {
      add_by_cell<false>(slice);
    }
    if (tile_.last && first_ + count_ == tile_.columns.size()) out_[count_ - 1] = squares_;
  }

 private:
  using Sums = Strip<W, Number, N>;
  static constexpr Index kStride = N * Tile<Number>::kLanes;

  QB_INLINE const Number* next_row(Index j) const { return next_rows_ + j * kStride; }
  QB_INLINE const Number* last_row(Index k) const { return last_rows_ + k * kStride; }

  // The product of a cell's rows in all the other modes but the last. `next` is its index in the
  // first of them.
  QB_INLINE const Number* shared_row(Index e, Index next) {
    using L = Pack<W, Number>;
    const Number* product = next_row(next);
    for (std::size_t m = 1; m < shared_modes_; ++m) {
      const Number* row = tile_.modes[m].row(cells_.others[m][e]) + first_;
      QB_UNROLL for (int v = 0; v < N; ++v) L::at(room_)[v] = L::at(product)[v] * L::at(row)[v];
      product = room_;
    }
    return product;
  }

  QB_INLINE double factor(Index e) const {
    const double value = kValued ? values_[e] : 1;
    return weights_ ? weights_[e] * value : value;
  }

  // Three modes have a loop of their own, whose sums then keep their registers.
  template <bool kThreeModes>
  QB_INLINE void add_by_cell(Index slice) {
    const Range own = cells_.cells_of(slice);
    for (Index begin = own.begin; begin < own.end; begin += kFloatRun) {
      Sums sums;
      sums.clear();
      double squares = 0;
      for (Index e = begin, end = std::min(begin + kFloatRun, own.end); e < end; ++e) {
        const Number* shared =
            kThreeModes ? next_row(next_index_[e]) : shared_row(e, next_index_[e]);
        const Number* row = last_row(last_index_[e]);
        const double times = factor(e);
        sums.add_product(shared, row, static_cast<Number>(times));
        if constexpr (kValued) squares += times * values_[e] * shared[count_ - 1] * row[count_ - 1];
      }
      squares_ += squares;
      sums.add_to(held_);
      empty_held();
    }
  }

  QB_INLINE void add_by_fibre(Index slice) {
    const Fibres& fibres = cells_.fibres;
    const Fibre* all = fibres.all.data();
    const std::uint16_t* gaps = fibres.gaps.data() + fibres.gap_start[slice];
    const bool alike = !kValued && !weights_;
    const Range own{fibres.start[slice], fibres.start[slice + 1]};
    Index e = cells_.start[slice];
    for (Index begin = own.begin; begin < own.end; begin += kFloatRun) {
      for (Index f = begin, end = std::min(begin + kFloatRun, own.end); f < end; ++f) {
        const Fibre fibre = all[f];
        const Number* shared = shared_row(e, fibre.place);
        if (alike && fibre.gaps != Fibre::kUnlisted) {
          add_all_but(gaps, fibre.gaps, shared);
          gaps += fibre.gaps;
        } else {
          add_fibre({e, e + fibre.cells}, shared);
        }
        e += fibre.cells;
      }
      empty_held();
    }
  }

  QB_INLINE void add_fibre(Range fibre, const Number* shared) {
    for (Index begin = fibre.begin; begin < fibre.end; begin += kFloatRun) {
      Sums sums;
      sums.clear();
      double squares = 0;
      for (Index e = begin, end = std::min(begin + kFloatRun, fibre.end); e < end; ++e) {
        const Number* row = last_row(last_index_[e]);
        const double times = factor(e);
        sums.add(row, static_cast<Number>(times));
        if constexpr (kValued) squares += times * values_[e] * row[count_ - 1];
      }
      if constexpr (kValued) squares_ += squares * shared[count_ - 1];
      sums.add_times_to(shared, held_);
    }
  }

  QB_INLINE void add_all_but(const std::uint16_t* gaps, Index count, const Number* shared) {
    Sums sums;
    sums.load(total_);
    for (Index g = 0; g < count; ++g) sums.subtract(last_row(gaps[g]));
    sums.add_times_to(shared, held_);
  }

  QB_INLINE void empty_held() {
    add_to_doubles<W>(held_, count_, out_);
    using L = Pack<W, Number>;
    QB_UNROLL for (int v = 0; v < N; ++v) L::at(held_)[v] = typename L::Vec{};
  }

  const Slices& cells_;
  const Tile<Number>& tile_;
  const double* values_;
  const double* weights_;
  const std::int32_t* next_index_;
  const std::int32_t* last_index_;
  const Number* next_rows_;
  const Number* last_rows_;
  const Number* total_;
  Index first_;
  Index count_;  // of the columns that are not padding
  std::size_t shared_modes_ = tile_.modes.size() - 1;
  double* out_ = nullptr;
  double squares_ = 0;  // the sum of the last column, times the squared values
  alignas(kVectorBytes) Number held_[Sums::kCount] = {};
  alignas(kVectorBytes) Number room_[Sums::kCount] = {};
};

template <int N, bool kValued>
struct TileSums {
  template <Index W, class Number>
  QB_INLINE static void run(const Slices& cells, const Contraction& how, const Tile<Number>& tile,
                            Range slices, Table* table) {
    for (Index first = 0; first < tile.columns.size(); first += Strip<W, Number, N>::kCount) {
      StripSums<W, Number, N, kValued> sums(cells, how, tile, first);
      for (Index i = slices.begin; i < slices.end; ++i) sums.sum(i, table->row(i));
    }
  }
};

template <bool kValued, class... Args>
void dispatch_tile(Index vectors, Isa isa, const Args&... args) {
  if (vectors == 2) return dispatch<TileSums<2, kValued>>(isa, args...);
  if (vectors == 4) return dispatch<TileSums<4, kValued>>(isa, args...);
  dispatch<TileSums<kTileVectors, kValued>>(isa, args...);
}

template <class Number>
std::vector<Tile<Number>> split_columns(Index head, Index cols) {
  constexpr Index kWidth = kTileVectors * Tile<Number>::kLanes;
  std::vector<Tile<Number>> tiles;
  for (Index begin = 0; begin < cols; begin = tiles.back().columns.end) {
    const Index end = std::min(begin + kWidth, begin < head ? head : cols);
    tiles.push_back({{begin, end}, begin >= head, end == cols});
  }
  return tiles;
}

template <class Number>
void gather(const Terms& terms, Tile<Number>& tile) {
  const Table& rows = *terms.rows;
  Gathered<Number>& gathered = tile.modes.emplace_back();
  gathered.reshape({0, rows.rows()}, tile.columns.size(), tile.vectors() * kVectorBytes);
  for (Index j = 0; j < rows.rows(); ++j) {
    const double weight = terms.weights->size() > 0 ? (*terms.weights)[j] : 1;
    gathered.set_row(j, rows.row(j) + tile.columns.begin, weight);
  }
}

template <class Number>
std::vector<Number> total_row(const Gathered<Number>& rows) {
  std::vector<double> total(rows.stride());
  for (Index j = 0; j < rows.lines().end; ++j)
    add_to_doubles<2>(rows.row(j), rows.stride(), total.data());
  return {total.begin(), total.end()};
}

template <class Number>
void fill(std::vector<Tile<Number>>& tiles, const std::vector<Terms>& terms, int mode,
          const Runtime& runtime) {
  const auto modes = static_cast<int>(terms.size());
  Index numbers = 0;
  for (const Terms& each : terms) numbers += each.rows->rows() * tiles[0].columns.size();
  runtime.for_each(split_evenly(static_cast<Index>(tiles.size()), 4 * numbers), [&](Range some) {
    for (Index t = some.begin; t < some.end; ++t) {
      for (int step = 1; step < modes; ++step) gather(terms[(mode + step) % modes], tiles[t]);
      tiles[t].total = total_row(tiles[t].modes.back());
    }
  });
}

template <class Number>
void contract_in(const Tensor& cells, const std::vector<Terms>& terms, const Contraction& how,
                 Table& sums, const Runtime& runtime) {
  const Slices& own = cells[how.mode];
  sums.reshape(own.size(), terms[how.mode].rows->cols());
  std::vector<Tile<Number>> tiles = split_columns<Number>(how.head, sums.cols());
  fill(tiles, terms, how.mode, runtime);
  const Index work_per_cell = static_cast<Index>(cells.size()) * kTileVectors;
  const Blocks blocks = own.split(work_per_cell);
  const auto each = static_cast<Index>(blocks.size());
  // A pass is one tile over one block of slices.
  const Index passes = static_cast<Index>(tiles.size()) * each;
  const Index work_per_pass = static_cast<Index>(own.value.size()) * work_per_cell / each;
  runtime.for_each(split_evenly(passes, work_per_pass), [&](Range some) {
    for (Index pass = some.begin; pass < some.end; ++pass) {
      const Tile<Number>& tile = tiles[pass / each];
      const Range slices = blocks[pass % each];
      if (tile.valued) {
        dispatch_tile<true>(tile.vectors(), runtime.isa(), own, how, tile, slices, &sums);
      } else {
        dispatch_tile<false>(tile.vectors(), runtime.isa(), own, how, tile, slices, &sums);
      }
    }
  });
}

}  // namespace

void contract(const Tensor& cells, const std::vector<Terms>& terms, const Contraction& how,
              Table& sums, const Runtime& runtime) {
  (how.floats ? contract_in<float> : contract_in<double>)(cells, terms, how, sums, runtime);
}

}  // namespace qb::tensor
