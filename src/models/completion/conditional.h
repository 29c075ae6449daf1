// The conditional of one side given the other: a ridge regression for each row.
#pragma once

#include "math/take.h"
#include "models/completion/side.h"

namespace qb::completion {

struct BlockPrior {
  Vector mean;
  Vector precision;
  Table shifts;  // of each row's mean; it may be empty
};

// What some rows add to their side's summaries.
struct Updated {
  Vector moments;  // packed, towards Side::total()
  Vector terms;    // packed, for a draw: over the cells, products of each x_l z_l and the target
  double log_det;  // summed over the rows' precisions, each over its prior weight
  Vector errors;   // each row's expected squared error, before its own weight

  // Adds all but the errors.
  Updated& operator+=(const Updated& other);

  // Takes in the rows that come next.
  void append(const Updated& next);
};

Updated no_update(Index dimension);

struct Updating {
  Range rows;
  double weight;                // the temperature times the noise precision
  const Vector& row_weights;    // empty stands for ones
  const Vector& prior_weights;  // on the prior, as in Side
  Take take;
  int axis;
  const Table* previous = nullptr;  // the rows' last draws, if the new ones are over-relaxed
  double correlation = 0;           // with those
};

// Turns accumulate()'s sums into the moments of each row's conditional, or of a draw from it.
Updated update(Table& sums, const BlockPrior& prior, const Updating& how, const Runtime& runtime);

}  // namespace qb::completion
