// The update of a diagonal side, which costs the rank for each cell, and not its square.
//
// Its lines share one basis, in which their prior and their average likelihood are both diagonal,
// so little is lost by taking each line's entries in that basis as independent. It is VB for the
// same model, in a smaller family than the exact sweeps', and its objective is a looser bound.
#pragma once

#include "models/completion/factorisation.h"

namespace qb::completion {

struct Stepping {
  SparseView cells;
  const double* cell_weights;  // null stands for ones
  double weight;               // the temperature times the noise precision
  const Vector& own_weights;   // of the lines' noise; empty stands for ones
  const Vector& other_weights;
  const std::vector<double>& counts;
  bool oversteps;  // may the means go past their conditional's?
};

struct SideStep {
  Vector errors;  // each line's expected squared error, before its own weight
  double gain;    // what there was to gain by moving the means
};

SideStep step_side(Factorisation& factors, int axis, const Stepping& how);

// The matrix between the rows' (x, 1) and the columns' that makes a cell's predictor.
Matrix pairing(Index dimension, bool offsets);

}  // namespace qb::completion
