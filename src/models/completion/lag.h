// Far in the logistic's tail a cell's curvature grows as exp(variance / 2), and its variance falls
// as the curvature grows. In a line that is all of one level, the two would swing from sweep to
// sweep. So the sites see each line's mean variance with a lag, which leaves the optimum as it is.
#pragma once

#include "inference/archive.h"
#include "models/completion/predictors.h"

namespace qb::completion {

class VarianceLag {
 public:
  explicit VarianceLag(const Cells& cells);

  // Rescales the cells' variances along one axis. The runtime merges sums over the rows.
  void apply(Predictors& at, int axis, const Runtime& runtime);

  void archive(Archive& archive) {
    archive.lines("rows", 0, lagged_[0]);
    archive.lines("cols", 1, lagged_[1]);
  }

 private:
  std::array<Vector, 2> lagged_;  // 0 until a line has had a variance
};

}  // namespace qb::completion
