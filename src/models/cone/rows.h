// The posterior of some rows' shares under a cone, by expectation propagation (EP).
#pragma once

#include <vector>

#include "models/cone/lines.h"
#include "models/cone/share.h"

namespace qb::cone {

// The rows without the prior of one component: their means, and their covariances with its share.
struct Cavities {
  Table means;
  Table covariances;
};

class RowShares {
 public:
  // The estimates must outlive it.
  RowShares(const Estimates& estimates, const Runtime& runtime);

  // Takes the shares to be the estimates times `map`, with their covariances times `inflation`.
  void turn(const Matrix& map, double inflation);

  // Updates the stand-in for each component's prior, once.
  void propagate(const std::vector<SharePrior>& priors);

  // For shares that the next turn multiplies by these.
  void stretch(const Vector& factors);

  Cavities cavities(Index k) const;

 private:
  Index rank() const { return means_.cols(); }
  Blocks blocks() const { return split_evenly(means_.rows(), 4 * (rank() + 3) * rank() * rank()); }
  void turn_row(Index i, const Table& map, double inflation, Table& half);
  void propagate(Range rows, Index k, const SharePrior& prior);

  // Multiplies row i by exp(pull x - precision x^2 / 2), x being its share k.
  void include(Index i, Index k, double precision, double pull);

  // What is left of the precision of that share without its prior, as a part of the whole.
  double left(Index i, Index k) const;

  const Estimates& estimates_;
  const Runtime& runtime_;
  Table means_;
  Table covariances_;  // a row for each row and component
  Table precisions_;   // these two are the stand-ins
  Table pulls_;
};

}  // namespace qb::cone
