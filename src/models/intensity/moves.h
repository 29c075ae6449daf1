// Changes of rank. None uses a random number.
#pragma once

#include "models/intensity/model.h"

namespace qb::intensity {

// Components that together are the product of the lines' sizes.
Values flat_start(const Model& model, Index rank);

// For each component, the direction in which its share of the residuals is largest: the leading
// singular vectors of sqrt(u) (y / M - 1) sqrt(w) sqrt(v), a matrix whose noise is about even.
class Splits {
 public:
  explicit Splits(const Model& model);

  // The model's means, with a component added for each of some `places` in the order of promise.
  Values values(const Model& model, Range places) const;

 private:
  Values directions_;
  std::vector<Index> order_;
};

// The learnt components, first those whose cells the others could best take over. With
// `only_spare`, those that are nearly empty or nearly a copy.
std::vector<Index> by_redundancy(const Model& model, bool only_spare);

Values without(const Values& values, const std::vector<Index>& dropped);

// Starts the model again, with every entry lifted a little: one near 0 would take long to leave it.
void restart(Model& model, Values values);

}  // namespace qb::intensity
