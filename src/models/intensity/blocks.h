// What mean-field VB ignores: within a line, one component can stand in for another.
//
// On the log scale a line's entries have the precision H = diag(prior shapes) + alpha sum(w y p
// p'), where p has the components' shares of a cell. VB takes the row sums of H for it.
#pragma once

#include "models/intensity/model.h"

namespace qb::intensity {

// By how much the objective overstates minus the log evidence. It grows as components overlap, so
// ranks that are compared without it come out too low.
double overstatement(const Model& model);

// Of a line's log likelihood in its entries themselves, over this process's cells.
Matrix likelihood_precision(const Model& model, int axis, Index i);

// The diagonal of each line's H^-1: the entries' variances over their squared means.
Table relative_variances(const Model& model, int axis);

}  // namespace qb::intensity
