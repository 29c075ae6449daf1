// How much noisier one line of a mode is than another.
#pragma once

#include "math/linear.h"

namespace qb::ordered {

struct Levels {
  explicit Levels(Index lines)
      : variances(Vector::Ones(lines)), freedom(Vector::Constant(lines, 1e9)) {}

  // From the cells' squared innovations, which are standardised by the present levels and then by
  // the new. Ordered lines that have few cells pool them with their neighbours'.
  void learn(const std::int32_t* lines, bool is_ordered, Vector& squares);

  Vector variances;
  Vector freedom;  // of each one's inverse chi-squared posterior
};

}  // namespace qb::ordered
