// Writes a fit into the arrays that R keeps, each side with an unseen line as one last row. Every
// learnt column of V is scaled to sum to 1, and its loadings carry its size.
#pragma once

#include "models/factors.h"
#include "models/intensity/model.h"

namespace qb::intensity {

Vector component_sizes(const Table& profiles, Index known);

// Each column is multiplied by its factor. Rows start `step` apart.
void write_side(const Table& lines, const Table& unseen, const Vector& factors, double* out,
                Index step);

// The means and, if there is room for them, VB's variances.
void write_optimum(const Model& model, const FactorArrays<double>& out);

}  // namespace qb::intensity
