// New components, started from what the present ones leave unexplained. Zero is a local optimum,
// so they cannot start there.
#pragma once

#include "models/completion/model.h"

namespace qb::completion {

// Adds `count` components along the leading singular vectors of the residuals.
void grow(Model& model, Index count);

// The root mean square that the posterior mean of a component has when it just shows through the
// noise. A component's root mean square is also its prior variance.
double faint(const Model& model);

}  // namespace qb::completion
