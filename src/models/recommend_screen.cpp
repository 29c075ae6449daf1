#include "models/recommend_screen.h"

#include <array>

#include "math/elementary.h"

namespace qb {
namespace {

constexpr Index kTileColumns = 4 * kCosinePanel;

// A bit for each of a run of columns.
using Run = std::uint32_t;
constexpr Index kRunColumns = std::numeric_limits<Run>::digits;

// What is kept of a line in doubles. The last three are for columns only.
struct Fact {
  enum : std::uint8_t {
    length,         // of its factors, per draw
    square_length,  // of its square_terms()
    offset,         // the mean over the draws
    shift,          // against an unseen line
    unseen,         // 1 if it stands for one
    slack,          // the most that rounding in doubles moves its offset and its shift
    centre,
    scale,
    column,
    count
  };
};

// Writes a line's packed E z z', where z is (factors, offset, 1), or on the columns' side
// (factors, 1, offset). The rows' entries count twice off the diagonal, so that the dot product of
// the two sides is E cell^2. With a diagonal covariance it is the cell's variance itself.
void square_terms(const Factors& f, int axis, Index i, double* out) {
  const FactorSide<const double>& side = f.sides[axis];
  const double* mean = side.factors + i * f.rank;
  if (f.diagonal) {
    for (Index l = 0; l < f.rank; ++l) {
      const double variance = side.covariance[i * f.rank + l];
      out[2 * l + axis] = variance;
      out[2 * l + 1 - axis] = mean[l] * mean[l] + (axis == 0 ? 0 : variance);
    }
    return;
  }
  const Index d = f.rank + (side.offsets ? 1 : 0);
  const auto source = [&](Index a) { return axis == 1 && a >= f.rank ? 2 * f.rank + 1 - a : a; };
  const auto value = [&](Index a) { return a < f.rank ? mean[a] : a < d ? side.offsets[i] : 1; };
  for (Index a = 0; a < (side.offsets ? d + 1 : d); ++a) {
    for (Index b = 0; b <= a; ++b) {
      const Index p = source(a);
      const Index q = source(b);
      const double spread =
          p < d && q < d ? side.covariance[i * packed_size(d) + packed_at(p, q)] : 0;
      *out++ = (axis == 0 && a != b ? 2 : 1) * (value(p) * value(q) + spread);
    }
  }
}

Index square_term_count(const Factors& f) {
  return f.diagonal ? 2 * f.rank : packed_size(f.rank + (f.sides[0].offsets ? 2 : 0));
}

Eigen::Map<const Vector> line_factors(const Factors& f, int axis, Index i) {
  return {f.sides[axis].factors + i * f.rank * f.draws, f.rank * f.draws};
}

Eigen::Map<const Vector> line_offsets(const Factors& f, int axis, Index i) {
  const double* offsets = f.sides[axis].offsets;
  return {offsets ? offsets + i * f.draws : nullptr, offsets ? f.draws : 0};
}

// Sorts the columns by the most that a typical row could score. Any order gives the same lists.
void sort_by_promise(const Factors& f, const Ranking& ranking, std::vector<Index>& columns) {
  const Index rows = f.sides[0].size;
  double typical = 0;
  for (Index i = 0; i < rows; ++i) {
    typical += line_factors(f, 0, i).norm() / static_cast<double>(rows);
  }
  std::vector<std::pair<double, Index>> keys;
  keys.reserve(columns.size());
  for (const Index j : columns) {
    const double most = line_offsets(f, 1, j).sum() + typical * line_factors(f, 1, j).norm();
    const double promise = ranking.score(j, most / static_cast<double>(f.draws));
    keys.emplace_back(std::isnan(promise) ? 0 : -promise, j);
  }
  std::sort(keys.begin(), keys.end());
  std::transform(keys.begin(), keys.end(), columns.begin(), [](auto key) { return key.second; });
}

}  // namespace

// Bounds one row's scores in one tile. A bound that overflows to NaN rules nothing out.
struct Screen::Sift {
  std::array<double, Fact::centre> row;
  const Table& columns;
  Range places;
  const float* cosines;
  const float* square_cosines;  // null when ranking by the mean
  double error;
  double square_error;
  double deviate;
  bool diagonal;

  // The upper bounds of W scores if `Side` is 1, and the lower if it is -1.
  template <Index W, int Side>
  QB_INLINE void bound(Index k, double* out) const {
    using Vec = typename Simd<W>::Vec;
    using Floats = typename VectorTypes<W>::HalfFloats;
    const double* facts = columns.row(0) + places.begin + k;
    const Index step = columns.stride();
    const Vec cosine = __builtin_convertvector(*reinterpret_cast<const Floats*>(cosines + k), Vec);
    const Vec length = row[Fact::length] * *Simd<W>::at(facts + Fact::length * step);
    const Vec mean =
        length * cosine + (row[Fact::offset] + *Simd<W>::at(facts + Fact::offset * step));
    const Vec margin =
        length * error + (row[Fact::slack] + *Simd<W>::at(facts + Fact::slack * step));
    Vec value = mean + static_cast<double>(Side) * margin +
                (row[Fact::shift] * *Simd<W>::at(facts + Fact::unseen * step) +
                 row[Fact::unseen] * *Simd<W>::at(facts + Fact::shift * step));
    if (square_cosines) {
      const Vec zero = {};
      const double wider = deviate > 0 ? Side : -Side;
      Vec variance =
          __builtin_convertvector(*reinterpret_cast<const Floats*>(square_cosines + k), Vec);
      variance = (variance + wider * square_error) *
                 (row[Fact::square_length] * *Simd<W>::at(facts + Fact::square_length * step));
      const Vec size = (mean < zero ? -mean : mean) - wider * margin;
      if (!diagonal) variance -= size < zero ? zero : size * size;
      Vec sd = variance < zero ? zero : variance;
      Elementary<W>::sqrt(&sd);
      value += deviate * sd;
    }
    *Simd<W>::at(out) = *Simd<W>::at(facts + Fact::centre * step) +
                        *Simd<W>::at(facts + Fact::scale * step) * value;
  }

  // Writes the upper bounds of a run of columns, and marks those that may beat the bar.
  template <Index W>
  QB_INLINE Run ahead_of(const Contender& bar, Index first, double* upper) const {
    using Vec = typename Simd<W>::Vec;
    using Bits = typename Simd<W>::Bits;
    const double* numbers = columns.row(Fact::column) + places.begin + first;
    const double least = bar.lower;
    const auto last = static_cast<double>(bar.column);
    Bits bit = {};
    QB_UNROLL for (Index w = 0; w < W; ++w) bit[w] = Run{1} << w;
    Bits behind = {};
    for (Index k = 0; k < kRunColumns; k += W, bit <<= W) {
      bound<W, 1>(first + k, upper + k);
      const Vec most = *Simd<W>::at(upper + k);
      const auto later = *Simd<W>::at(numbers + k) > last;
      behind |= bit & reinterpret_cast<Bits>((most < least) | ((most == least) & later));
    }
    Run all = 0;
    QB_UNROLL for (Index w = 0; w < W; ++w) all |= static_cast<Run>(behind[w]);
    return ~all;
  }

  template <Index W>
  QB_INLINE static void run(const Sift& given, const Run* allowed, Leaders* leaders) {
    const Sift sift = given;  // a copy, which no store can be taken to change
    for (Index first = 0; first < sift.places.size(); first += kRunColumns, ++allowed) {
      const double* numbers = sift.columns.row(Fact::column) + sift.places.begin + first;
      double upper[kRunColumns];
      double lower[W];
      for (Run left = sift.ahead_of<W>(leaders->bar(), first, upper) & *allowed; left != 0;
           left &= left - 1) {
        const Index k = __builtin_ctz(left);
        if (upper[k] < leaders->bar().lower) continue;
        sift.bound<W, -1>(first + k - k % W, lower);
        leaders->offer({std::max(kNoScore, lower[k % W]), std::min(-kNoScore, upper[k]),
                        static_cast<Index>(numbers[k])});
      }
    }
  }
};

Screen::Screen(const Factors& factors, const Ranking& ranking, const Runtime& runtime)
    : factors_(factors), ranking_(ranking), isa_(runtime.isa()) {
  // Sorting costs about as much as this many multiply-adds for each column.
  constexpr Index kSortWork = 2000;
  order_.reserve(factors.sides[1].size);
  for (Index j = 0; j < factors.sides[1].size; ++j) {
    if (ranking.centres[j] > kNoScore) order_.push_back(j);
  }
  const auto count = static_cast<Index>(order_.size());
  const Index tiles = (count + kTileColumns - 1) / kTileColumns;
  columns_ = room_for(tiles * kTileColumns, kCosinePanel);
  if (factors.sides[0].size * (work() + 16) > kSortWork) sort_by_promise(factors, ranking, order_);
  places_.assign(factors.sides[1].size, count);
  for (Index place = 0; place < count; ++place) places_[order_[place]] = place;
  ceilings_.resize(tiles);
  runtime.for_each(split_evenly(tiles, 16 * kTileColumns * (work() + 16)), [&](Range some) {
    for (Index tile = some.begin; tile < some.end; ++tile) lay_out_tile(tile);
  });
}

Screen::Lines Screen::room_for(Index count, Index panel) const {
  return {{count, factors_.rank * factors_.draws, panel},
          {count, ranking_.by_mean() ? 0 : square_term_count(factors_), panel},
          {Fact::count, count}};
}

// `terms` is room for the line's square_terms().
void Screen::lay_out(int axis, Index line, Index place, Lines& lines,
                     std::vector<double>& terms) const {
  const auto draws = static_cast<double>(factors_.draws);
  const auto fact = [&](Index which) -> double& { return lines.facts(which, place); };
  fact(Fact::length) =
      lines.means.set(place, line_factors(factors_, axis, line).data()) / std::sqrt(draws);
  if (!ranking_.by_mean()) {
    square_terms(factors_, axis, line, terms.data());
    fact(Fact::square_length) = lines.squares.set(place, terms.data());
  }
  if (const double* unseen = factors_.sides[axis].unseen) {
    fact(Fact::shift) = unseen[2 * line];
    fact(Fact::unseen) = unseen[2 * line + 1];
  }
  const Eigen::Map<const Vector> offsets = line_offsets(factors_, axis, line);
  fact(Fact::offset) = offsets.sum() / draws;
  fact(Fact::slack) = (2 * draws + 16) * std::numeric_limits<double>::epsilon() *
                      (offsets.cwiseAbs().sum() / draws + std::abs(fact(Fact::shift)));
}

Range Screen::places_of(Index tile) const {
  const auto count = static_cast<Index>(order_.size());
  return {tile * kTileColumns, std::min((tile + 1) * kTileColumns, count)};
}

// The last column is repeated to fill its tile.
void Screen::lay_out_tile(Index tile) {
  std::vector<double> terms(columns_.squares.dimensions());
  const Range places = places_of(tile);
  for (Index place = places.begin; place < places.begin + kTileColumns; ++place) {
    const Index j = order_[std::min(place, places.end - 1)];
    lay_out(1, j, place, columns_, terms);
    columns_.facts(Fact::centre, place) = ranking_.centres[j];
    columns_.facts(Fact::scale, place) = ranking_.scales[j];
    columns_.facts(Fact::column, place) = static_cast<double>(j);
    raise_ceiling(place, ceilings_[tile]);
  }
}

void Screen::raise_ceiling(Index place, Ceiling& ceiling) const {
  const auto fact = [&](Index which) { return columns_.facts(which, place); };
  const double scale = fact(Fact::scale);
  const double offset = fact(Fact::offset) + std::max(fact(Fact::shift), 0.0) + fact(Fact::slack);
  const double rounding = 8 * std::numeric_limits<double>::epsilon() * std::abs(fact(Fact::centre));
  ceiling.base = std::max(ceiling.base, fact(Fact::centre) + rounding + scale * offset);
  ceiling.length = std::max(ceiling.length, scale * fact(Fact::length));
  ceiling.spread = std::max(ceiling.spread, scale * std::sqrt(fact(Fact::square_length)));
  ceiling.least_scale = std::min(ceiling.least_scale, scale);
  ceiling.most_scale = std::max(ceiling.most_scale, scale);
}

double Screen::highest_score(const Table& rows, Index i, const Ceiling& ceiling) const {
  const double offset =
      rows(Fact::offset, i) + std::max(rows(Fact::shift, i), 0.0) + rows(Fact::slack, i);
  double reach = rows(Fact::length, i) * ceiling.length;
  if (ranking_.deviate > 0) {
    reach += ranking_.deviate * std::sqrt(rows(Fact::square_length, i)) * ceiling.spread;
  }
  constexpr double kAboveOne = 1 + 1e-6;
  return ceiling.base + kAboveOne * reach +
         std::max(offset * ceiling.least_scale, offset * ceiling.most_scale);
}

// The rows of one task, as they meet one tile after another.
class Screen::Batch {
 public:
  Batch(const Screen& screen, Range rows, const Exclusions& exclusions)
      : screen_(screen),
        columns_(screen.columns_),
        rows_(screen.room_for(rows.size(), 1)),
        runs_(static_cast<Index>(screen.order_.size()) / kRunColumns + 1),
        allowed_(rows.size() * runs_, ~Run{0}) {
    std::vector<double> terms(rows_.squares.dimensions());
    for (Index i = 0; i < rows.size(); ++i) {
      screen.lay_out(0, rows.begin + i, i, rows_, terms);
      Run* allowed = allowed_.data() + i * runs_;
      allowed[runs_ - 1] = (Run{1} << screen.order_.size() % kRunColumns) - 1;
      exclusions.for_columns_of(rows.begin + i, [&](Index j) {
        const auto place = static_cast<std::size_t>(screen.places_[j]);
        allowed[place / kRunColumns] &= ~(Run{1} << place % kRunColumns);
      });
    }
  }

  void meet(Index tile, std::vector<Leaders>& leaders) {
    open_.clear();
    for (Index i = 0; i < rows_.facts.cols(); ++i) {
      const double highest = screen_.highest_score(rows_.facts, i, screen_.ceilings_[tile]);
      if (!(highest < leaders[i].bar().lower)) open_.push_back(i);
    }
    if (open_.empty()) return;
    const Range whole{tile * kTileColumns, (tile + 1) * kTileColumns};
    find_cosines(rows_.means, open_, columns_.means, whole, cosines_, screen_.isa_);
    if (!screen_.ranking_.by_mean()) {
      find_cosines(rows_.squares, open_, columns_.squares, whole, square_cosines_, screen_.isa_);
    }
    offer(screen_.places_of(tile), leaders);
  }

 private:
  void offer(Range places, std::vector<Leaders>& leaders) const {
    Sift sift{{},
              columns_.facts,
              places,
              cosines_.data(),
              square_cosines_.empty() ? nullptr : square_cosines_.data(),
              rows_.means.error(),
              rows_.squares.error(),
              screen_.ranking_.deviate,
              screen_.factors_.diagonal};
    for (const Index i : open_) {
      for (Index fact = 0; fact < Fact::centre; ++fact) sift.row[fact] = rows_.facts(fact, i);
      const Run* allowed = allowed_.data() + i * runs_ + places.begin / kRunColumns;
      dispatch<Sift>(screen_.isa_, sift, allowed, &leaders[i]);
      sift.cosines += kTileColumns;
      if (sift.square_cosines) sift.square_cosines += kTileColumns;
    }
  }

  const Screen& screen_;
  const Lines& columns_;
  Lines rows_;
  Index runs_;
  std::vector<Run> allowed_;  // for each row, the places that are not excluded
  std::vector<Index> open_;   // the rows whose lists the present tile may change
  Buffer<float> cosines_;
  Buffer<float> square_cosines_;
};

void Screen::search(Range rows, const Exclusions& exclusions, std::vector<Leaders>& leaders) const {
  Batch batch(*this, rows, exclusions);
  for (Index tile = 0; tile < static_cast<Index>(ceilings_.size()); ++tile) {
    batch.meet(tile, leaders);
  }
}

}  // namespace qb
