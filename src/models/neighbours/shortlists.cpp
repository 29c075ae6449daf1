#include "models/neighbours/shortlists.h"

#include <cmath>

#include "models/recommend_leaders.h"

namespace qb::neighbours {
namespace {

void score_row(const Shortlists& lists, Index row, std::vector<double>& scores) {
  for (Index k = 0, e = row * lists.length; k < lists.length; ++k, ++e) {
    const Index j = lists.columns[e] - 1;
    scores[k] = kNoScore;
    if (j < 0) continue;
    scores[k] = lists.terms[e] * lists.lifts[j] + lists.sizes[row] * lists.bases[j] +
                (lists.repeats ? lists.repeats[e] : 0);
  }
}

}  // namespace

void add_gains(const Shortlists& lists, Range rows, const std::int32_t* first_hit,
               const std::int32_t* last_hit, Index judged, double* gains) {
  std::vector<double> scores(lists.length);
  Index scored = -1;
  const std::int32_t* hit = std::upper_bound(first_hit, last_hit, rows.begin * lists.length);
  for (; hit != last_hit && *hit <= rows.end * lists.length; ++hit) {
    const Index row = (*hit - 1) / lists.length;
    if (std::exchange(scored, row) != row) score_row(lists, row, scores);
    const double own = scores[(*hit - 1) % lists.length];
    Index halves = -1;
    for (const double rival : scores)
      halves += static_cast<Index>(rival > own) + static_cast<Index>(rival >= own);
    if (halves < 2 * judged) gains[row] += 1 / std::log2(2 + static_cast<double>(halves) / 2);
  }
}

}  // namespace qb::neighbours
