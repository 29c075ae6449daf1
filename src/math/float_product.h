// Products in single precision.
#pragma once

#include "math/product.h"

namespace qb {

// Floats in the widest vector that dispatch() uses.
constexpr Index kFloatLanes = 2 * kMaxLanes;

// A read-only matrix in someone else's memory.
template <class Number>
struct Strided {
  const Number* data;
  Index rows;
  Index cols;
  Index row_step;
  Index col_step;
};

// out += a b on the calling thread. The rows of b and out are `width` long, in whole vectors.
void multiply_add(const Strided<float>& a, const float* b, float* out, Index width, Isa isa);

// out = a b, to about six digits, where a has the given `values` in place of its own. Null stands
// for ones.
void multiply(const SparseView& a, const float* values, const Table& b, Table& out,
              const Runtime& runtime);

}  // namespace qb
