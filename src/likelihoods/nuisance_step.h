// Newton's method for the parameters that a likelihood learns.
#pragma once

#include "math/linear.h"

namespace qb {

// An inverse root of a Hessian, each of whose curvatures is made positive and at least `least`.
Matrix mended_inverse_root(const Matrix& hessian, double least);

// Downhill wherever it starts. The parameters are logarithms, so none moves by more than 1.
Vector nuisance_step(const Matrix& inverse_root, const Vector& gradient);

}  // namespace qb
