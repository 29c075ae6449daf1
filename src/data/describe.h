// What R needs to know of a long vector before a fit, in two passes and with no copy.
#pragma once

#include <limits>

#include "runtime/runtime.h"

namespace qb {

// Of the values that are not NaN.
struct Description {
  Index missing = 0;
  Index negative = 0;
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -std::numeric_limits<double>::infinity();
  double mean = 0;
  double sd = 0;  // about the mean, dividing by the count; safe from overflow

  Description& operator+=(const Description& other);
};

Description describe(const double* values, Index count, const Runtime& runtime);

}  // namespace qb
