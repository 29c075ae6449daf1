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
  const bool by_mean = std::isnan(ranking.probability);
  Table right;
  if (by_mean) {
    // The units go into the table, so that one product gives the scores.
    Table sides = cell_terms(factors, 1, {0, size});
    for (Index j = 0; j < size; ++j) {
      row_of(sides, j) *= ranking.scales[j] / static_cast<double>(factors.draws);
      sides(j, sides.cols() - 1) += ranking.centres[j];
    }
    right = Table(sides.view().transposed());
  }
  runtime.for_each(
      split_evenly(factors.sides[0].size, size * (factors.rank * factors.draws + 4), 4),
      [&](Range rows) {
        Table block(rows.size(), size);
        if (by_mean) multiply_add(cell_terms(factors, 0, rows).view(), right, block, runtime.isa());
        std::vector<double> values(factors.draws);
        for (Index i = rows.begin; i < rows.end; ++i) {
          double* row = block.row(i - rows.begin);
          for (Index j = 0; j < size && !by_mean; ++j) {
            row[j] = ranking.centres[j] +
                     ranking.scales[j] *
                         cell_quantile(factors, i, j, ranking.probability, ranking.deviate, values);
          }
          exclusions.apply(i, row);
          keep_best(row, size, ranking.count, columns + i * ranking.count,
                    scores + i * ranking.count);
        }
      });
}

}  // namespace qb
