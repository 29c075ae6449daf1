// Normals truncated to [0, infinity), many at once.
#pragma once

#include "math/simd.h"

namespace qb {

// Before truncation. The count is a multiple of kMaxLanes.
struct Normals {
  Index count;
  const double* centre;
  const double* sd;
};

struct TruncatedMoments {
  double* mean;
  double* variance;
  double* entropy;
};

void truncated_moments(const Normals& normals, const TruncatedMoments& out, Isa isa);

// Replaces each probability, strictly between 0 and 1, by the value exceeded that often. Uniforms
// become draws, one for one, however far into the tail the truncation is.
void truncated_quantiles(const Normals& normals, double* values, Isa isa);

}  // namespace qb
