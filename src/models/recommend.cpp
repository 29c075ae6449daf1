#include "models/recommend.h"

#include <numeric>
#include <optional>

#include "models/recommend_screen.h"

namespace qb {
namespace {

// Laying out the columns for a product costs about as much as scoring this many rows without.
constexpr Index kFewRows = 4;

// Scores cells as prediction does, digit for digit. One thread uses it.
class ExactScores {
 public:
  ExactScores(const Factors& factors, const Ranking& ranking)
      : factors_(factors), ranking_(ranking), values_(factors.draws) {}

  double operator()(Index i, Index j) {
    return ranking_.score(
        j, ranking_.by_mean()
               ? cell_mean(factors_, i, j, values_)
               : cell_quantile(factors_, i, j, ranking_.probability, ranking_.deviate, values_));
  }

 private:
  const Factors& factors_;
  const Ranking& ranking_;
  std::vector<double> values_;
};

// A quantile of draws is a selection, which no product helps.
bool worth_screening(const Factors& factors, const Ranking& ranking) {
  return factors.sides[0].size >= kFewRows && (ranking.by_mean() || factors.sides[0].covariance);
}

// A task reads all the columns' terms, so it takes enough rows to be worth that: fewer if it would
// keep an interrupt waiting.
Blocks split_screened(const Factors& factors, const Screen& screen) {
  const Index work = factors.sides[1].size * (screen.work() + 16);
  return split_evenly(factors.sides[0].size, work, work > 100 * kTaskWork ? 12 : 48);
}

void offer_every_column(Range rows, Index columns, const Exclusions& exclusions, ExactScores& exact,
                        std::vector<Leaders>& leaders) {
  for (Index i = rows.begin; i < rows.end; ++i) {
    std::vector<bool> excluded(columns);
    exclusions.for_columns_of(i, [&](Index j) { excluded[j] = true; });
    for (Index j = 0; j < columns; ++j) {
      if (excluded[j]) continue;
      const double score = exact(i, j);
      leaders[i - rows.begin].offer({score, score, j});
    }
  }
}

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

void best_columns(const Factors& factors, const Ranking& ranking, const Exclusions& exclusions,
                  double* columns, double* scores, const Runtime& runtime) {
  const Index size = factors.sides[1].size;
  std::optional<Screen> screen;
  if (worth_screening(factors, ranking)) screen.emplace(factors, ranking, runtime);
  const Blocks blocks =
      screen ? split_screened(factors, *screen)
             : split_evenly(factors.sides[0].size, size * (factors.rank + 4) * factors.draws);
  runtime.for_each(blocks, [&](Range rows) {
    ExactScores exact(factors, ranking);
    std::vector<Leaders> leaders;
    leaders.reserve(rows.size());
    for (Index i = rows.begin; i < rows.end; ++i) {
      leaders.emplace_back(ranking.count, [&exact, i](Index j) { return exact(i, j); });
    }
    screen ? screen->search(rows, exclusions, leaders)
           : offer_every_column(rows, size, exclusions, exact, leaders);
    for (Index i = rows.begin; i < rows.end; ++i) {
      leaders[i - rows.begin].write(columns + i * ranking.count, scores + i * ranking.count);
    }
  });
}

}  // namespace qb
