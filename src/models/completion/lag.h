// Far in the logistic's tail a cell's curvature grows as exp(variance / 2), and its variance falls
// as the curvature grows. In a line that is all of one level, the two would swing from sweep to
// sweep. So the sites see each variance with a lag, which leaves the optimum as it is.
#pragma once

#include "inference/archive.h"
#include "models/completion/predictors.h"

namespace qb::completion {

class VarianceLag {
 public:
  // `whole` is whether this process has every row.
  explicit VarianceLag(bool whole) : whole_(whole) {}

  void apply(Predictors& at, const Runtime& runtime) {
    if (lagged_.size() != at.cells.entries()) lagged_ = Vector::Zero(at.cells.entries());
    runtime.for_each(split_evenly(lagged_.size(), 8), [&](Range cells) {
      for (Index e = cells.begin; e < cells.end; ++e) {
        // The swing grows by half the variance in each sweep, and this step cancels it.
        lagged_[e] +=
            (at.variance[e] - lagged_[e]) / (1 + std::min(at.variance[e], lagged_[e]) / 2);
        at.variance[e] = lagged_[e];
      }
    });
  }

  // Rows that are dealt to processes may be dealt otherwise on resuming, so their lag starts again.
  void archive(Archive& archive) {
    Vector none;
    archive("variances", whole_ ? lagged_ : none);
  }

 private:
  bool whole_;
  Vector lagged_;  // in the order of the rows
};

}  // namespace qb::completion
