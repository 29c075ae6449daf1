// The best columns for each row of a fitted matrix, which is never formed.
#pragma once

#include <vector>

#include "models/factors.h"

namespace qb {

struct Ranking {
  Index count;            // of columns for each row
  double probability;     // of the quantile to rank by; NaN ranks by the mean
  double deviate;         // that quantile of the standard normal
  const double* centres;  // each column's score is centre + scale * value
  const double* scales;
};

// The cells to leave out, by row.
class Exclusions {
 public:
  // `places` gives each of the lists' rows and columns a place here, from 1, or 0 to ignore it.
  Exclusions(const std::vector<CellList>& lists, const std::array<const std::int32_t*, 2>& places,
             Index rows);

  void apply(Index row, double* scores) const;

 private:
  std::vector<std::int64_t> start_;
  std::vector<std::int32_t> columns_;
};

// Writes each row's columns, from 1 and best first, with their scores. A column of 0 means that
// none was left.
void best_columns(const Factors& factors, const Ranking& ranking, const Exclusions& exclusions,
                  double* columns, double* scores, const Runtime& runtime);

}  // namespace qb
