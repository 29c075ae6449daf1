#include "models/intensity/all_cells.h"

#include "math/elementary.h"
#include "math/gather.h"

namespace qb::intensity {
namespace {

// A tile is two vectors of own lines by this many others.
constexpr Index kOthers = 4;
constexpr Index kMostTileLines = 32;

// A table's rows one after another, with rows of zeros up to a whole tile.
template <class Number>
std::vector<Number> packed_rows(const Table& table) {
  std::vector<Number> values((table.rows() + kOthers) * table.cols());
  for (Index j = 0; j < table.rows(); ++j) {
    for (Index k = 0; k < table.cols(); ++k)
      values[j * table.cols() + k] = static_cast<Number>(table(j, k));
  }
  return values;
}

// The lanes hold own lines, so no sum runs across them.
template <Index W, class Number>
class Tile {
 public:
  using P = Pack<W, Number>;
  using Vec = typename P::Vec;
  static constexpr Index kLines = 2 * P::kCount;

  Tile(const Table& own, Range lines) : rank_(own.cols()), own_(rank_ * kLines) {
    for (Index r = 0; r < lines.size(); ++r) {
      for (Index k = 0; k < rank_; ++k)
        own_[k * kLines + r] = static_cast<Number>(own(lines.begin + r, k));
    }
  }

  QB_INLINE void means(const Number* others, Vec (*out)[2]) const {
    QB_UNROLL for (Index c = 0; c < kOthers; ++c) out[c][0] = out[c][1] = Vec{};
    for (Index k = 0; k < rank_; ++k) {
      const Vec* own = P::at(&own_[k * kLines]);
      QB_UNROLL for (Index c = 0; c < 2 * kOthers; ++c) {
        out[c / 2][c % 2] += own[c % 2] * others[c / 2 * rank_ + k];
      }
    }
  }

  QB_INLINE void add(const Vec (*weights)[2], const Number* rows, Number* sums) const {
    for (Index k = 0; k < rank_; ++k) {
      Vec* place = P::at(sums + k * kLines);
      Vec sum[2] = {place[0], place[1]};
      QB_UNROLL for (Index c = 0; c < 2 * kOthers; ++c) {
        sum[c % 2] += weights[c / 2][c % 2] * rows[c / 2 * rank_ + k];
      }
      place[0] = sum[0];
      place[1] = sum[1];
    }
  }

 private:
  Index rank_;
  std::vector<Number> own_;
};

template <class Number>
struct WeighBlock {
  const Block& block;
  std::vector<Number> other;
  std::vector<Number> summed;
  bool whitened;
  Table* out;

  template <Index W>
  QB_INLINE static void run(const WeighBlock& job, Range lines) {
    constexpr Index kLines = Tile<W, Number>::kLines;
    for (Index i = lines.begin; i < lines.end; i += kLines) {
      job.add_lines<W>({i, std::min(i + kLines, lines.end)});
    }
  }

  template <Index W>
  QB_INLINE void add_lines(Range lines) const {
    using Lanes = Tile<W, Number>;
    const Index rank = block.own.cols();
    const auto quadratic = static_cast<Number>(block.quadratic);
    const Lanes tile(block.own, lines);
    std::vector<Number> sums(rank * Lanes::kLines);
    for (Index first = 0; first < block.other.rows(); first += kFloatRun) {
      for (Index j = first; j < std::min(first + kFloatRun, block.other.rows()); j += kOthers) {
        typename Lanes::Vec weights[kOthers][2];
        tile.means(&other[j * rank], weights);
        QB_UNROLL for (Index c = 0; c < 2 * kOthers; ++c) {
          weights[c / 2][c % 2] = Number{1} / (Number{1} + quadratic * weights[c / 2][c % 2]);
          if constexpr (std::is_same_v<Number, double>) {
            if (whitened) Elementary<W>::sqrt(&weights[c / 2][c % 2]);
          }
        }
        tile.add(weights, &summed[j * rank], sums.data());
      }
      for (Index k = 0; k < rank; ++k) {
        for (Index r = 0; r < lines.size(); ++r)
          (*out)(lines.begin + r, k) += sums[k * Lanes::kLines + r];
      }
      std::fill(sums.begin(), sums.end(), Number{0});
    }
  }
};

// The padding has means of 0, which add nothing.
struct MeasureBlock {
  template <Index W>
  QB_INLINE static Misfit run(const Block& block, const std::vector<double>& other, Range lines) {
    using Lanes = Tile<W, double>;
    ZeroLanes<W> zeros;
    for (Index i = lines.begin; i < lines.end; i += Lanes::kLines) {
      const Lanes tile(block.own, {i, std::min(i + Lanes::kLines, lines.end)});
      for (Index j = 0; j < block.other.rows(); j += kOthers) {
        typename Lanes::Vec means[kOthers][2];
        tile.means(&other[j * block.own.cols()], means);
        QB_UNROLL for (Index c = 0; c < 2 * kOthers; ++c)
            zeros.add(&means[c / 2][c % 2], block.quadratic);
      }
    }
    return zeros.total(block.quadratic);
  }
};

Blocks tiles_of(const Block& block) {
  return split_evenly(block.own.rows(), block.other.rows() * (block.own.cols() + 4) / 2 + 1,
                      kMostTileLines);
}

template <class Number>
Table weighted_sums_in(const Block& block, const Table& summed, bool whitened,
                       const Runtime& runtime) {
  Table out(block.own.rows(), block.own.cols());
  const WeighBlock<Number> job{block, packed_rows<Number>(block.other), packed_rows<Number>(summed),
                               whitened, &out};
  runtime.for_each(tiles_of(block), [&](Range lines) {
    dispatch_widest<WeighBlock<Number>>(runtime.isa(), job, lines);
  });
  return out;
}

}  // namespace

Table weighted_sums(const Block& block, const Table& summed, bool whitened, bool floats,
                    const Runtime& runtime) {
  return floats && !whitened ? weighted_sums_in<float>(block, summed, false, runtime)
                             : weighted_sums_in<double>(block, summed, whitened, runtime);
}

Misfit misfit_of_zeros(const Block& block, const Runtime& runtime) {
  const std::vector<double> other = packed_rows<double>(block.other);
  return runtime.sum(tiles_of(block), Misfit{}, [&](Range lines) {
    return dispatch_widest<MeasureBlock>(runtime.isa(), block, other, lines);
  });
}

}  // namespace qb::intensity
