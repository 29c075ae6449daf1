// Vectors as lengths and directions. Products of directions are taken in floats, and their error
// has one bound at any scale.
#pragma once

#include <vector>

#include "math/table.h"

namespace qb {

// The vectors on the right of a product are interleaved, so many at a time.
constexpr Index kCosinePanel = 32;

class Directions {
 public:
  Directions() = default;

  // Room for `count` vectors. `panel` is 1 for the left of a product, or else kCosinePanel.
  Directions(Index count, Index dimensions, Index panel);

  // Keeps a vector's direction, and returns its length: the product of the two is the vector.
  double set(Index place, const double* vector);

  Index dimensions() const { return dimensions_; }

  // The most by which a cosine is wrong, with room for the rounding of the same sum in doubles.
  double error() const;

  // The first entry of a vector. The others follow at steps of `panel`.
  const float* at(Index place) const { return values_.data() + start(place); }

 private:
  Index start(Index place) const { return place / panel_ * panel_ * dimensions_ + place % panel_; }

  Index dimensions_ = 0;
  Index panel_ = 1;
  Buffer<float> values_;
};

// Row k of `out` gets the cosines of left's vector `rows[k]` with right's `columns`, which are
// whole panels.
void find_cosines(const Directions& left, const std::vector<Index>& rows, const Directions& right,
                  Range columns, Buffer<float>& out, Isa isa);

}  // namespace qb
