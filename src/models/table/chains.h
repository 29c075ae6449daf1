// Random tables and best guesses by chained equations.
#pragma once

#include "models/table/equation.h"

namespace qb::table {

// After each sweep, for each column: the mean and the root mean square of its holes' first terms,
// and its linear model's noise.
constexpr Index kWatched = 3;

struct ChainOptions {
  std::uint64_t seed;
  Index chains;
  Range sweeps;
  Index at_once;     // chains that are held in memory
  Matrix precision;  // of the terms, to scatter the start; or empty
};

// `codes` has every hole for one chain after another. Those of a column that are not NaN start the
// chain, and all are overwritten. `trace` has what is watched, by column, sweep and chain.
void draw_tables(const Plan& plan, const Filling& start, const ChainOptions& options, double* codes,
                 double* trace, const Runtime& runtime);

// The mean over some trees of each column's guesses, which go to its place in `out`.
void guess_holes(const Plan& plan, const Filling& filling, Index trees, std::uint64_t seed,
                 const std::vector<double*>& out, const Runtime& runtime);

}  // namespace qb::table
