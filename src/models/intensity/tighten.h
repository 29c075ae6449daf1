// The last step of VB: see models/cone/cone.h.
#pragma once

#include "models/cone/cone.h"
#include "models/intensity/model.h"

namespace qb::intensity {

// Moves the model to the tightest cone that fits.
std::unique_ptr<cone::Cone> tighten(Model& model, const cone::Sample& sample);

}  // namespace qb::intensity
