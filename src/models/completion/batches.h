// Stochastic VB for completion: the columns move after each batch of rows, not once a sweep.
#pragma once

#include "models/completion/model.h"

namespace qb::completion {

// A sweep is one pass over the rows, which must come in random order. It ends by giving the columns
// the exact sums of the whole pass. So it has an objective, and the rank, the variances and the
// stopping rule are those of VB.
class Batches {
 public:
  explicit Batches(Index count) : count_(count) {}

  // In place of Model::improve().
  double improve(Model& model);

  void archive(Archive& archive) {
    archive("steps", steps_)("blended", blended_).lines("row_errors", 0, row_errors_);
  }

 private:
  bool carry_over(Model& model);
  void update_row_weights(Model& model);
  void step(Model& model, const Table& batch_sums, const BlockPrior& prior);
  Updated update_columns(Model& model, const BlockPrior& prior) const;

  Index count_;
  Index steps_ = 0;
  Table blended_;  // the running estimate of each column's sums over all the rows
  Vector row_errors_;
};

}  // namespace qb::completion
