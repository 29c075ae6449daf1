// Sampler moves that scale a whole component at once. Sweeps alone change a component's variance
// by about 1 / sqrt(rows + columns) of itself, so spare components would mix very slowly.
#pragma once

#include "models/completion/model.h"

namespace qb::completion {

// Draws each component's size, moving its variance with it, then its balance between the sides.
// The model must have its term products.
void rescale(Model& model, const SweepKey& key);

}  // namespace qb::completion
