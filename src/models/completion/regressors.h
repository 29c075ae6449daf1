// A diagonal side's lines in floats and in another basis, as a cheap sweep reads them.
#pragma once

#include "math/float_product.h"
#include "models/completion/side.h"

namespace qb::completion {

// Lines that are turned into the basis, stepped and summed together, while they are in the cache.
constexpr Index kBlockLines = 64;

// The other side as a line's cells see it. A row's dot product with the line's (z, 1) is the cell's
// mean, times the root of the other line's noise weight. Rows are `width` long.
//
// The other side's uncertainty acts as one more cell for each of its independent entries, with the
// value 0, and with the sum of that entry's variances over the line's cells as its weight. Those
// `spread` rows follow the `lines`, and then comes a row of zeros.
struct Regressors {
  Index width;
  Index lines;
  Index spread;
  Buffer<float> means;
  Buffer<float> variances;  // times the noise weight
  Buffer<float> roots;
};

// `map` takes the other side's (z, 1) to its regressors.
Regressors regressors(const Side& other, const Vector& weights, const Matrix& map, Index width,
                      const Runtime& runtime);

// The rows of a, `width` apart and padded with zeros.
Buffer<float> float_rows(const Matrix& a, Index width);

// Adds some rows of `from`, each times its factor, times `map`, to `out`. `room` holds those rows.
void add_mapped(const Table& from, Range rows, const float* factors, const Buffer<float>& map,
                float* room, float* out, Index width, Isa isa);

}  // namespace qb::completion
