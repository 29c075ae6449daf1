// The observed cells of a matrix, by row and by column.
#pragma once

#include <cstdint>
#include <vector>

#include "math/product.h"

namespace qb {

// Cells as R lists them: in any order, perhaps repeated, with indices from 1.
struct CellList {
  Index count;
  const std::int32_t* row;
  const std::int32_t* col;
  const double* value;
};

struct Compressed {
  Index cols = 0;
  std::vector<std::int64_t> start;
  std::vector<std::int32_t> index;
  std::vector<double> value;

  SparseView view() const {
    return {static_cast<Index>(start.size()) - 1, cols, start.data(), index.data(), value.data()};
  }
};

class Cells {
 public:
  // Holds (value - centre) / scale, or 0 if the list has no values.
  Cells(const CellList& list, Index rows, Index cols, double centre, double scale,
        const Runtime& runtime);

  // Axis 0 lists each row's cells, and axis 1 each column's.
  SparseView along(int axis) const { return axes_[axis].view(); }
  Index count() const { return static_cast<Index>(axes_[0].index.size()); }
  double sum_of_squares() const { return sum_of_squares_; }

  // Observations that repeat a cell already seen.
  Index repeats() const;

 private:
  Compressed axes_[2];
  double sum_of_squares_;
};

}  // namespace qb
