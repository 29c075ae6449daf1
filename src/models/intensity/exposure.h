// The sums over all of a line's observed cells that need no value, for data that skip their zeros.
//
// Under Poisson noise they are totals. Otherwise a cell has the weight w = 1 / (1 + quadratic M),
// which is worked out for every cell of the heavy columns. In the rest it is near 1. There each
// component takes the weight at the mean of M over its own part of the line, which a Gram matrix
// gives. That is exact to the first order in quadratic M, and is always positive.
#pragma once

#include "models/intensity/data.h"
#include "models/intensity/noise.h"

namespace qb::intensity {

// All that a pass reads.
struct Scene {
  const Data& data;
  const Noise& noise;
  const Table& batch_factors;  // a row for each batch; none if there are no batches
  std::array<View, 2> sides;
  const Runtime& runtime;

  const Table& means(int axis) const { return sides[axis].mean->table(); }
  bool has_batches() const { return batch_factors.rows() > 0; }

  // Are the weights summed by an Exposure, and not cell by cell?
  bool needs_exposure() const { return noise.is_poisson() || data.skips_zeros; }

  // Of the cell in line i of an axis, and line j of the other.
  double factor(int axis, Index i, Index j) const {
    if (!has_batches()) return 1;
    return axis == 0 ? batch_factors(data.batch[i], j) : batch_factors(data.batch[j], i);
  }
};

// For each line, the sum over its cells of w, times the batch's factor, times a row of `summed`,
// which is as wide as the means.
class Exposure {
 public:
  Exposure(const Scene& scene, int axis, const Table& summed, bool whitened);
  void write(Index line, double* out) const;

 private:
  Vector shared_;  // by every line
  Table own_;
};

// The misfit that the observed cells would have if all were 0.
Misfit misfit_of_zeros(const Scene& scene);

// The sum of w M for each batch and column.
Table expected_by_batch(const Scene& scene);

}  // namespace qb::intensity
