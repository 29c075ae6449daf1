// The cells of an ordered model, and the linear map from changes in its blocks to their predictors.
#pragma once

#include "models/ordered/block.h"

namespace qb::ordered {

// A table for each block: each mode's factors, each mode's offsets, and the covariates' slopes. One
// with no rows stands for a block that is held still.
using Point = std::vector<Table>;

struct Design {
  std::vector<const std::int32_t*> lines;  // for each mode, each cell's line, counted from 0
  std::vector<Index> ordered;              // the modes of the axes
  MatrixView covariates;
  Index along;                 // the mode that changes within a run
  std::vector<Index> runs;     // the first cell of each, and then the number of cells
  std::vector<Range> batches;  // of runs, with whole sheets

  Index modes() const { return static_cast<Index>(lines.size()); }
  Index size() const { return covariates.rows; }
  Range cells(Range batch) const { return {runs[batch.begin], runs[batch.end]}; }

  void find_runs(const Sheets& sheets);

  // Writes the change in the batch's predictors, to first order.
  void apply(const std::vector<Block>& blocks, const Point& change, Range batch, double* out,
             Isa isa) const;

  // Adds the transpose of that map times `amounts`.
  void add_transposed(const std::vector<Block>& blocks, const double* amounts, Range batch,
                      Point& out, Isa isa) const;
};

}  // namespace qb::ordered
