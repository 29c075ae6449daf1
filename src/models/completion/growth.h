// New components, started from what the present ones leave unexplained. Zero is a local optimum,
// so they cannot start there.
#pragma once

#include "models/completion/model.h"

namespace qb::completion {

// Adds `count` components along the leading singular vectors of the residuals.
void grow(Model& model, Index count);

// The prior variance of a component that is just strong enough to show through the noise.
double faint_variance(const Model& model);

}  // namespace qb::completion
