// The last steps of VB, for what its independent entries ignore.
#pragma once

#include "models/cone/cone.h"
#include "models/nmf/model.h"

namespace qb::nmf {

// Each entry's variance over its squared mean, when the others of its line can make up for it.
Table relative_variances(const Model& model, int axis);

// Moves the model to the tightest cone that fits.
std::unique_ptr<cone::Cone> tighten(Model& model, const cone::Sample& sample);

}  // namespace qb::nmf
