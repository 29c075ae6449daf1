// Each cell given a few others, as in Vecchia's (1988) approximation. It takes any kernel, and
// costs the same for every cell.
#pragma once

#include "models/ordered/sheets.h"

namespace qb::ordered {

constexpr Index kMostNeighbours = 48;

// For each target, a regression on its neighbours.
struct Conditionals {
  Conditionals() = default;
  Conditionals(Index targets, Index most)
      : width(most),
        counts(targets),
        places(targets * most),
        slopes(targets * most),
        variances(targets, 1.0) {}

  Index size() const { return static_cast<Index>(counts.size()); }

  // Calls visit(place, slope) for each of target k's neighbours.
  template <class Visit>
  void each(Index k, const Visit& visit) const {
    for (Index j = k * width; j < k * width + counts[k]; ++j) visit(places[j], slopes[j]);
  }

  // What its neighbours leave of target k, where values are `step` apart.
  double innovation(Index k, const double* values, Index step = 1) const {
    double rest = values[k * step];
    each(k, [&](Index place, double slope) { rest -= slope * values[place * step]; });
    return rest;
  }

  // The transpose of that.
  void spread(Index k, double amount, double* out, Index step = 1) const {
    out[k * step] += amount;
    each(k, [&](Index place, double slope) { out[place * step] -= slope * amount; });
  }

  Index width = 0;
  std::vector<std::int32_t> counts, places;
  std::vector<double> slopes, variances;
};

// Which sites a target may be given.
struct Sources {
  const Sheets* all = nullptr;      // any of these
  const Sheets* earlier = nullptr;  // and those of these before its own place, counted after `all`
  const Conditionals* among = nullptr;  // or only those of `earlier` that it had here
};

// Neighbours are chosen one by one, each for the most variance that it removes, up to `most` or
// until that is under a share `least_gain` of what is left. A target's variance has its own noise.
Conditionals conditionals(const Sheets& targets, const std::vector<Index>& chosen, Sources sources,
                          const Kernel& kernel, Index most, double least_gain,
                          const Runtime& runtime);

// Of each site given earlier ones. Their innovations are independent.
Conditionals whitening(const Sheets& sheets, const Kernel& kernel, Index most,
                       const Runtime& runtime, const Conditionals* among = nullptr);

// Evenly spaced but for a shift that avoids any period.
std::vector<Index> some_places(Index count, Index most);

}  // namespace qb::ordered
