// New components, from what the model has not yet explained.
#pragma once

#include "models/tensor/model.h"

namespace qb::tensor {

// Adds at most `wanted`. Zero is a local optimum for a product of three factors, so a component
// must start near its place.
void grow(Model& model, Index wanted);

}  // namespace qb::tensor
