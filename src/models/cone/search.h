// The tightest cone for one side's lines. A round updates their shares, and then moves every facet.
#pragma once

#include <optional>

#include "models/cone/facet.h"

namespace qb::cone {

struct Tight {
  Matrix map;          // of the shares
  Matrix covariances;  // of each facet's tilt, side by side, for profiles that sum to 1
  Vector zeros;        // each component's chance of a share of 0, beyond what a tight fit gives
  Vector thinning;     // see Facet
};

// `free(l, k)` is 1 if facet k may be tilted by share l, and otherwise 0. Returns nothing if the
// facets never settle.
std::optional<Tight> search(const Estimates& estimates, const Profiles& profiles,
                            const Matrix& free, double dispersion, const Runtime& runtime);

}  // namespace qb::cone
