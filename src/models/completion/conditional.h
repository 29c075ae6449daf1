// The conditional of one side given the other: a ridge regression for each row.
#pragma once

#include "math/product.h"
#include "math/random.h"
#include "models/completion/side.h"

namespace qb::completion {

// Each row's packed cross-products of (regressors, target) over its cells. They add over cells, so
// sums from separate parts of the data merge by +. Empty weights, here and below, stand for ones.
void accumulate(const SparseView& cells, Side& other, const Vector& other_weights, bool offsets,
                Table& sums, const Runtime& runtime);

struct BlockPrior {
  Vector mean;
  Vector precision;
  Table shifts;  // of each row's mean; it may be empty
};

struct Updated {
  Matrix total;          // the side's new Side::total()
  Matrix term_products;  // for a draw: over the cells, of each term x_l z_l and the target
  double log_det;        // summed over the rows' precisions
  Vector errors;         // each row's expected squared error, before its own weight
};

// Turns `sums` into the moments of each row's conditional or, given a key, of a draw from it.
// `weight` is the temperature times the noise precision.
Updated update(Table& sums, const BlockPrior& prior, double weight, const Vector& row_weights,
               const SweepKey* key, int axis, const Runtime& runtime);

}  // namespace qb::completion
