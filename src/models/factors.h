// A fitted matrix U V' plus offsets, as R holds it: what prediction needs of any matrix model.
#pragma once

#include <array>

#include "data/cells.h"
#include "math/svd.h"

namespace qb {

// Row after row: its factors for each draw, its offset for each draw, and its covariance.
template <class Number>
struct FactorSide {
  Index size;
  Number* factors;
  Number* offsets;     // null without offsets
  Number* covariance;  // null for draws and points
  // Two for each row, or null: its cells' shift against an unseen line, and 1 if it stands for one.
  Number* unseen = nullptr;
};

// A variational posterior or a point is a single "draw": its mean.
template <class Number>
struct FactorArrays {
  Index rank;
  Index draws;
  bool diagonal;  // the covariance is `rank` variances, not the packed one of (factors, offset)
  std::array<FactorSide<Number>, 2> sides;
};

using Factors = FactorArrays<const double>;

inline double unseen_shift(const Factors& factors, Index i, Index j) {
  const auto& [rows, cols] = factors.sides;
  if (!rows.unseen) return 0;
  return rows.unseen[2 * i] * cols.unseen[2 * j + 1] + rows.unseen[2 * i + 1] * cols.unseen[2 * j];
}

// It leaves the cell's draws in `values`.
double cell_mean(const Factors& factors, Index i, Index j, std::vector<double>& values);

// Each output has a place for every cell; those left null are not computed.
struct CellSummaries {
  double* mean;
  double* sd;
  double* lower;  // quantiles of the draws, at `tail` and 1 - `tail`
  double* upper;
  double tail;
};

void summarise_cells(const Factors& factors, const CellList& cells, const CellSummaries& out,
                     const Runtime& runtime);

// Of the draws or, for a variational posterior, `deviate` standard deviations from the mean.
// `values` is room for the draws.
double cell_quantile(const Factors& factors, Index i, Index j, double probability, double deviate,
                     std::vector<double>& values);

// Writes each cell's draws in turn.
void draw_cells(const Factors& factors, const CellList& cells, double* out, const Runtime& runtime);

// Turns standard normals into `count` draws of each row of a variational side, in place. A draw is
// the row's factors, then its offset.
void draw_side(const Factors& factors, int axis, Index count, double* normals,
               const Runtime& runtime);

// A row of the result times one of the other side's is their cell's value, summed over the draws.
// The last column multiplies 1 on the side of the rows.
Table cell_terms(const Factors& factors, int axis, Range rows);

// Writes every cell's mean, column by column.
void mean_cells(const Factors& factors, double* out, const Runtime& runtime);

// The SVD of the mean of U V', which no rotation of the draws changes.
Svd principal_components(const Factors& factors, const Runtime& runtime);

}  // namespace qb
