// The posterior of all rows, or of all columns.
#pragma once

#include "math/linear.h"

namespace qb::completion {

// Each row has a block x: its factors, then its offset if the model has offsets. The side holds
// the packed second moments of (x, 1), whose last row is the mean. A draw has no variance.
class Side {
 public:
  Side(Index size, Index dimension);

  Index size() const { return moments_.rows(); }
  Index dimension() const { return total_.rows() - 1; }

  // The sum over rows of E (x, 1)(x, 1)'.
  const Matrix& total() const { return total_; }

  const Table& moments(const Runtime& runtime);

  // E (x, 1) for each row.
  Table means(const Runtime& runtime);

  // One row of means(), valid from an update until the next transform().
  const double* updated_mean(Index i) const { return moments_.row(i) + packed_size(dimension()); }

  // Maps (x, 1) to map (x, 1), which can rotate, shift, drop or insert coordinates. The table
  // follows only when it is next read, so the side that a sweep overwrites first costs nothing.
  void transform(const Matrix& map);

  // Gives coordinates `first` onwards, now zero, the columns of `values`, with no variance.
  void fill(Index first, const Table& values, const Runtime& runtime);

  // Hands out the table to be overwritten; finish_update() then supplies its new total.
  Table& begin_update();
  void finish_update(Matrix total, bool drawn) {
    total_ = std::move(total);
    drawn_ = drawn;
  }

  // If so, the means say all that the moments do.
  bool is_draw() const { return drawn_; }

 private:
  Table moments_;
  Matrix total_;
  Matrix pending_;  // empty when the table is up to date
  bool drawn_ = false;
};

}  // namespace qb::completion
