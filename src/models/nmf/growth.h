// New components, started from the singular vectors of what the present ones leave unexplained.
#pragma once

#include "models/nmf/model.h"

namespace qb::nmf {

// New components begin too weak to stand the prior, so they first settle with it this much slacker.
constexpr double kStartSlack = 100;

// What noise of variance 1 stays below in singular value, with about 99.9% probability.
double noise_edge(Index rows, Index cols);

// The sum of squares below which a component could be noise, or a fit's own lack of convergence.
double least_visible_squares(const Model& model);

// The squares along the residuals' leading direction, beyond what noise would put there, in units
// of the noise's variance.
double unexplained_squares(const Model& model);

// Adds exactly `count` components.
void grow(Model& model, Index count);

// If the fit has fewer singular values above the noise than it has components, starts afresh from
// those and returns true. This undoes splits that no single merge can.
bool refactor(Model& model);

// Adds a component for each singular value that stands out from the noise, up to `most` of them.
// Returns how many.
Index grow_to_noise(Model& model, Index most);

}  // namespace qb::nmf
