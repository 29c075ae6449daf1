// The mean and the variance of each observed cell under the present posterior.
#pragma once

#include "data/cells.h"
#include "likelihoods/likelihood.h"
#include "models/completion/side.h"

namespace qb::completion {

// In the order of the rows.
struct Predictors {
  SparseView cells;
  const double* weights;  // null stands for ones
  Buffer<double> mean;
  Buffer<double> variance;

  Range entries(Range rows) const { return {cells.start[rows.begin], cells.start[rows.end]}; }
  double weight(Index e) const { return weights ? weights[e] : 1; }

  // Runs of rows whose terms fit in the cache.
  Blocks runs(Range rows) const { return split_rows(cells, rows, 200, 0); }
  Blocks runs() const { return runs({0, cells.rows}); }

  // What a likelihood is given for the cells of some rows.
  Terms terms(Range rows, const Vector& nuisance) const;
};

struct Predicting {
  bool offsets;
  bool variances;  // if not, they are left at 0
  bool floats;
};

Predictors predictors(const Cells& cells, Side& rows, Side& columns, const Predicting& how,
                      const Runtime& runtime);

}  // namespace qb::completion
