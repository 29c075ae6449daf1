// Sums over every cell of a block, whose means are the products of two tables' rows.
#pragma once

#include "models/intensity/noise.h"

namespace qb::intensity {

struct Block {
  const Table& own;
  const Table& other;
  double quadratic;
};

// For each of its own lines, the sum of w times a row of `summed`. `whitened` takes the root of w.
Table weighted_sums(const Block& block, const Table& summed, bool whitened, bool floats,
                    const Runtime& runtime);

// If every value were 0.
Misfit misfit_of_zeros(const Block& block, const Runtime& runtime);

}  // namespace qb::intensity
