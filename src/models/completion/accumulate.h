// The pass over the data: what each line's conditional needs of the other side.
#pragma once

#include "math/product.h"
#include "models/completion/side.h"

namespace qb::completion {

struct Summing {
  Range lines;   // whose sums are made; the other lines' are left as they are
  Range others;  // the lines of the other side whose cells count
  bool offsets;
  bool floats;                           // halves the memory traffic, and keeps about seven digits
  const double* cell_weights = nullptr;  // in the order of the cells; null stands for ones
};

// Each line's packed cross-products of (regressors, target) over its cells. They add over cells, so
// sums from separate parts of the data merge by +. Empty weights stand for ones.
void accumulate(const SparseView& cells, Side& other, const Vector& other_weights,
                const Summing& how, Table& sums, const Runtime& runtime);

}  // namespace qb::completion
