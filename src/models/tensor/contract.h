// The one pass over a tensor's cells that fitting needs.
#pragma once

#include "math/linear.h"
#include "models/tensor/slices.h"

namespace qb::tensor {

// A row for each slice of a mode. The last column is all ones.
struct Terms {
  const Table* rows;
  const Vector* weights;  // multiply the rows; none stand for ones
};

struct Contraction {
  int mode;
  const double* values;   // in that mode's order
  const double* weights;  // likewise; null stands for ones
  Index head;
  bool floats;
};

// Multiplies each cell's rows in the other modes entry by entry, and adds those products up over
// each slice. The first `head` columns are added as they are, the last times the square of the
// cell's value, and those between times the value. All are times the cell's weight.
void contract(const Tensor& cells, const std::vector<Terms>& terms, const Contraction& how,
              Table& sums, const Runtime& runtime);

}  // namespace qb::tensor
