// The sampler's move between two components: u_k += t u_l with v_l -= t v_k. It changes no cell, so
// sweeps, which the data hold tight, would only creep along it.
#pragma once

#include <array>

#include "models/nmf/conditional.h"

namespace qb::nmf {

// Draws t for each pair. `how` is the update of V.
void shear(std::array<Side, 2>& sides, const Update& how, Stream& stream);

}  // namespace qb::nmf
