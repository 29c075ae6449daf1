// Stochastic VB for completion: the columns move after each batch of rows, not once a sweep.
#pragma once

#include "models/completion/variational.h"

namespace qb::completion {

// A sweep is one pass over the rows, which must come in random order. It ends by giving the columns
// the exact sums of the whole pass. So it has an objective, and the rank, the variances and the
// stopping rule are those of VB.
class Stochastic : public Variational {
 public:
  Stochastic(Model& model, const RankOptions& options, Index batches)
      : Variational(model, options), batches_(batches) {}

  void archive(Archive& archive) override;

 private:
  void update_sides() override;
  bool carry_over();
  void update_row_weights();
  void step(const Table& batch_sums, const BlockPrior& prior);
  Updated update_columns(const Table& sums, const BlockPrior& prior);

  Index batches_;
  Index steps_ = 0;
  Table blended_;  // the running estimate of each column's sums over all the rows
  Vector row_errors_;
};

}  // namespace qb::completion
