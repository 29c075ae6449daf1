// Cells in their order. Those that share all their unordered modes form a *sheet*, and a sheet's
// cells at one position of the second axis form a *fibre*.
#pragma once

#include "models/ordered/kernel.h"

namespace qb::ordered {

struct Site {
  std::int32_t sheet;
  Lag at;
  double noise;  // its multiple of the nugget
};

inline Lag lag_between(const Site& a, const Site& b) {
  return {std::abs(a.at[0] - b.at[0]), std::abs(a.at[1] - b.at[1])};
}

class Sheets {
 public:
  // The sites are sorted by sheet, then along the second axis, then along the first.
  explicit Sheets(std::vector<Site> sites);

  Index size() const { return static_cast<Index>(sites_.size()); }
  const Site& operator[](Index k) const { return sites_[k]; }
  void set_noise(Index k, double noise) { sites_[k].noise = noise; }

  // Adds the places, below `before`, of sites that may tell of the target: near ones, ever farther
  // ones, and those whole seasons away. A place may come twice.
  void add_candidates(const Site& target, Index before, const Axes& axes,
                      std::vector<std::int32_t>& out) const;

 private:
  std::vector<Site> sites_;
  std::vector<std::int32_t> along_;  // each site's position on the first axis
  // For each fibre: its sheet, its position, and its first site.
  std::vector<std::int32_t> sheets_, across_, starts_;
};

}  // namespace qb::ordered
