// Writes the model's state into the arrays that R keeps. Each side gains one last row: the prior,
// which stands for every row that has no observations.
#pragma once

#include "models/completion/model.h"
#include "models/factors.h"

namespace qb::completion {

void write_moments(Model& model, const FactorArrays<double>& out);
void write_draw(Model& model, Index slot, std::uint64_t seed, const FactorArrays<double>& out);

}  // namespace qb::completion
