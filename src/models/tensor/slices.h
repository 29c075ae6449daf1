// The observed cells of a tensor, listed once for each mode. A slice is the cells that share one
// index of a mode.
#pragma once

#include "math/product.h"
#include "models/tensor/fibres.h"

namespace qb::tensor {

// As R lists them: in any order, perhaps repeated, with indices from 1.
struct Source {
  Index count;
  std::vector<Index> sizes;
  std::vector<const std::int32_t*> indices;
  const double* value;
  double centre;
  double scale;
  const double* weight;  // null stands for ones
  bool placed;           // whether the slices are to have their `places`
};

// Mode k's cells are sorted by their index in mode k, then in mode k + 1, and so on round to k - 1.
struct Slices {
  std::vector<std::int64_t> start;
  std::vector<double> counts;                // by weight
  std::vector<Buffer<std::int32_t>> others;  // the indices in mode k + 1, and so on, from 0
  Buffer<double> value;                      // less the centre, over the scale
  Buffer<double> weight;                     // empty stands for ones
  Buffer<std::int32_t> places;               // each cell's place in the first mode's order
  double total = 0;                          // of the counts
  Fibres fibres{};

  Index size() const { return static_cast<Index>(counts.size()); }
  const double* weights() const { return weight.empty() ? nullptr : weight.data(); }
  Range cells_of(Index slice) const { return {start[slice], start[slice + 1]}; }

  // The fibre with which some of a slice's cells begin.
  Range first_fibre(Range some) const {
    Index end = some.begin + 1;
    const auto same = [&](const auto& index) { return index[end] == index[some.begin]; };
    while (end < some.end && std::all_of(others.begin(), others.end() - 1, same)) ++end;
    return {some.begin, end};
  }

  Blocks split(Index work_per_cell) const {
    return split_rows({size(), 0, start.data(), nullptr, nullptr}, work_per_cell, work_per_cell);
  }
};

using Tensor = std::vector<Slices>;

Tensor sort_cells(const Source& source, const Runtime& runtime);

// Observations that repeat a cell already seen.
Index count_repeats(const Slices& cells);

// The mode that is `steps` further round.
inline int mode_after(const Tensor& cells, int mode, int steps = 1) {
  return (mode + steps) % static_cast<int>(cells.size());
}

}  // namespace qb::tensor
