// A factor for each batch and column, which multiplies the means of those cells. Its prior is gamma
// with a mean of 1, and one shape that is learnt.
#pragma once

#include "inference/archive.h"

namespace qb::intensity {

class Batches {
 public:
  // The first `held` rows of the factors are known. A `shape` above 0 is known too.
  Batches(Table factors, Index held, double shape)
      : factors_(std::move(factors)),
        held_(held),
        shape_(shape > 0 ? shape : 1),
        learns_shape_(shape <= 0) {}

  // From the sums of w y and of w M. Returns what the factors add to the objective.
  double update(std::array<Table, 2> sums, double alpha);

  // Divides each column's factors by their mean, which it returns.
  Vector centre();

  void archive(Archive& archive);

  bool any() const { return factors_.rows() > 0; }
  const Table& factors() const { return factors_; }
  double shape() const { return shape_; }

 private:
  Table factors_;
  Index held_;
  double shape_;
  bool learns_shape_;
};

}  // namespace qb::intensity
