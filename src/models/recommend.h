// The best columns for each row of a fitted matrix, which is never formed.
#pragma once

#include <cmath>
#include <vector>

#include "models/factors.h"

namespace qb {

struct Ranking {
  Index count;            // of columns for each row
  double probability;     // of the quantile to rank by; NaN ranks by the mean
  double deviate;         // that quantile of the standard normal
  const double* centres;  // -Inf rules a column out
  const double* scales;   // none is negative

  bool by_mean() const { return std::isnan(probability); }
  double score(Index column, double value) const {
    return centres[column] + scales[column] * value;
  }
};

// The cells to leave out, by row.
class Exclusions {
 public:
  // `places` gives each of the lists' rows and columns a place here, from 1, or 0 to ignore it.
  Exclusions(const std::vector<CellList>& lists, const std::array<const std::int32_t*, 2>& places,
             Index rows);

  template <class Visit>
  void for_columns_of(Index row, const Visit& visit) const {
    for (Index e = start_[row]; e < start_[row + 1]; ++e) visit(columns_[e]);
  }

 private:
  std::vector<std::int64_t> start_;
  std::vector<std::int32_t> columns_;
};

// Writes each row's columns, from 1 and best first, with their scores. A column of 0 means that
// none was left. The scores are those of summarise_cells(), and of equal ones the earlier column's
// comes first.
void best_columns(const Factors& factors, const Ranking& ranking, const Exclusions& exclusions,
                  double* columns, double* scores, const Runtime& runtime);

}  // namespace qb
