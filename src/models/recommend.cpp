#include "models/recommend.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace qb {
namespace {

constexpr double kExcluded = -std::numeric_limits<double>::infinity();

void keep_best(const double* scores, Index size, Index count, double* columns, double* best) {
  using Entry = std::pair<double, Index>;
  const auto better = [](const Entry& a, const Entry& b) {
    return a.first > b.first || (a.first == b.first && a.second < b.second);
  };
  // The heap's top is the worst that is kept, and few scores beat it.
  std::vector<Entry> heap(count, {kExcluded, -1});
  double worst = kExcluded;
  for (Index j = 0; j < size; ++j) {
    if (scores[j] <= worst) continue;
    std::pop_heap(heap.begin(), heap.end(), better);
    heap.back() = {scores[j], j};
    std::push_heap(heap.begin(), heap.end(), better);
    worst = heap.front().first;
  }
  std::sort_heap(heap.begin(), heap.end(), better);
  for (Index k = 0; k < count; ++k) {
    best[k] = heap[k].first;
    columns[k] = static_cast<double>(heap[k].second + 1);
  }
}

// Appends a line's packed E z z', where z is (factors, offset, 1), or on the columns' side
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

Table square_table(const Factors& f, int axis, Range lines) {
  const Index order = f.rank + (f.sides[0].offsets ? 2 : 0);
  Table table(lines.size(), f.diagonal ? 2 * f.rank : packed_size(order));
  for (Index i = lines.begin; i < lines.end; ++i)
    square_terms(f, axis, i, table.row(i - lines.begin));
  return table;
}

// Gives blocks of rows their scores on the inner scale.
class Scorer {
 public:
  Scorer(const Factors& factors, const Ranking& ranking, Isa isa)
      : factors_(factors), ranking_(ranking), isa_(isa) {
    const Range columns{0, factors.sides[1].size};
    if (one_by_one()) return;
    means_ = Table(cell_terms(factors, 1, columns).view().transposed());
    if (!by_mean()) squares_ = Table(square_table(factors, 1, columns).view().transposed());
  }

  Table scores(Range rows) const {
    Table block(rows.size(), factors_.sides[1].size);
    if (one_by_one()) {
      score_each(rows, block);
      return block;
    }
    multiply_add(cell_terms(factors_, 0, rows).view(), means_, block, isa_);
    if (factors_.draws > 1) block *= 1 / static_cast<double>(factors_.draws);
    if (!by_mean()) add_deviates(rows, block);
    return block;
  }

 private:
  // Laying out the columns for a product costs about as much as scoring this many rows without.
  static constexpr Index kFewRows = 4;

  bool by_mean() const { return std::isnan(ranking_.probability); }

  // A quantile of draws is a selection, which no product helps.
  bool one_by_one() const {
    return factors_.sides[0].size < kFewRows || (!by_mean() && !factors_.sides[0].covariance);
  }

  void score_each(Range rows, Table& block) const {
    std::vector<double> values(factors_.draws);
    for (Index i = rows.begin; i < rows.end; ++i) {
      for (Index j = 0; j < block.cols(); ++j) {
        block(i - rows.begin, j) = by_mean() ? cell_mean(factors_, i, j, values)
                                             : cell_quantile(factors_, i, j, ranking_.probability,
                                                             ranking_.deviate, values);
      }
    }
  }

  void add_deviates(Range rows, Table& block) const {
    Table squares(rows.size(), block.cols());
    multiply_add(square_table(factors_, 0, rows).view(), squares_, squares, isa_);
    for (Index i = rows.begin; i < rows.end; ++i) {
      for (Index j = 0; j < block.cols(); ++j) {
        double& score = block(i - rows.begin, j);
        const double mean = factors_.diagonal ? 0 : score - unseen_shift(factors_, i, j);
        const double variance = squares(i - rows.begin, j) - mean * mean;
        score += ranking_.deviate * std::sqrt(std::max(variance, 0.0));
      }
    }
  }

  const Factors& factors_;
  const Ranking& ranking_;
  Isa isa_;
  Table means_;
  Table squares_;
};

}  // namespace

Exclusions::Exclusions(const std::vector<CellList>& lists,
                       const std::array<const std::int32_t*, 2>& places, Index rows)
    : start_(rows + 2) {
  const auto visit = [&](const auto& take) {
    for (const CellList& list : lists) {
      for (Index e = 0; e < list.count; ++e) {
        const std::int32_t row = places[0][list.row[e] - 1];
        const std::int32_t column = places[1][list.col[e] - 1];
        if (row > 0 && column > 0) take(row, column - 1);
      }
    }
  };
  visit([&](Index row, std::int32_t /*column*/) { ++start_[row + 1]; });
  std::partial_sum(start_.begin(), start_.end(), start_.begin());
  columns_.resize(start_.back());
  visit([&](Index row, std::int32_t column) { columns_[start_[row]++] = column; });
}

void Exclusions::apply(Index row, double* scores) const {
  for (Index e = start_[row]; e < start_[row + 1]; ++e) scores[columns_[e]] = kExcluded;
}

void best_columns(const Factors& factors, const Ranking& ranking, const Exclusions& exclusions,
                  double* columns, double* scores, const Runtime& runtime) {
  const Index size = factors.sides[1].size;
  const Scorer scorer(factors, ranking, runtime.isa());
  // Each block reads all the columns' terms, so it takes enough rows to be worth that.
  runtime.for_each(
      split_evenly(factors.sides[0].size, size * (factors.rank * factors.draws + 4), 16),
      [&](Range rows) {
        Table block = scorer.scores(rows);
        for (Index i = rows.begin; i < rows.end; ++i) {
          double* row = block.row(i - rows.begin);
          for (Index j = 0; j < size; ++j) row[j] = ranking.centres[j] + ranking.scales[j] * row[j];
          exclusions.apply(i, row);
          keep_best(row, size, ranking.count, columns + i * ranking.count,
                    scores + i * ranking.count);
        }
      });
}

}  // namespace qb
