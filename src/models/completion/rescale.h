// Sampler moves that scale a whole component at once. Sweeps alone change a component's variance
// by about 1 / sqrt(rows + columns) of itself, so spare components would mix very slowly.
#pragma once

#include "models/completion/factorisation.h"

namespace qb::completion {

// Draws each component's size, moving its variance with it, then its balance between the sides.
// `terms` are those of Updated, and `weight` multiplies a squared error.
void rescale(Factorisation& factors, const Matrix& terms, double weight, Stream& stream);

}  // namespace qb::completion
