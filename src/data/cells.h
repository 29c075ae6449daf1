// The observed cells of a matrix, by row and by column.
#pragma once

#include <cstdint>
#include <optional>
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
  Buffer<std::int32_t> index;
  Buffer<double> value;

  SparseView view() const {
    return {static_cast<Index>(start.size()) - 1, cols, start.data(), index.data(), value.data()};
  }
};

struct CellSource {
  CellList list;
  Index rows;
  Index cols;
  double centre;
  double scale;
  const double* weights = nullptr;  // how many observations each cell counts as; null for ones
};

// On a cluster each process has some of the rows. The counts are those of all the data.
class Cells {
 public:
  // Holds (value - centre) / scale, or 0 if the list has no values.
  Cells(const CellSource& source, const Runtime& runtime);

  // Borrows the cells of each column, which must outlive it, and so takes half the memory.
  Cells(const SparseView& columns, const Runtime& runtime);

  // Axis 0 lists each row's cells, and axis 1 each column's.
  SparseView along(int axis) const {
    return axis == 1 && borrowed_ ? *borrowed_ : modes_[axis].cells.view();
  }
  int modes() const { return static_cast<int>(modes_.size()); }
  double count() const { return count_; }
  double lines(int axis) const { return modes_[axis].lines; }
  const std::vector<double>& counts(int axis) const { return modes_[axis].counts; }
  double count_in(int axis, Index line) const { return modes_[axis].counts[line]; }

  // In the order of along(); null stands for ones. The counts are their sums.
  const double* weights(int axis) const {
    return modes_[axis].weights.empty() ? nullptr : modes_[axis].weights.data();
  }

  // For each entry along the columns, its place along the rows.
  Buffer<std::int32_t> crossing() const;

  // Observations that repeat a cell already seen.
  Index repeats() const;

 private:
  struct ByLine {
    Compressed cells;
    Buffer<double> weights;
    std::vector<double> counts;
    double lines = 0;
  };

  void count_lines(const Runtime& runtime);

  std::vector<ByLine> modes_;
  std::optional<SparseView> borrowed_;
  double count_ = 0;
};

// Other `values` for the source's cells, in the order of along(0).
Buffer<double> by_row(CellSource source, const double* values, const Runtime& runtime);

// From the order of along(0) to that of along(1). No values give none.
Buffer<double> by_column(const Buffer<double>& values, const Buffer<std::int32_t>& crossing,
                         const Runtime& runtime);

}  // namespace qb
