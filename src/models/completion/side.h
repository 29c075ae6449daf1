// The posterior of all rows, or of all columns.
#pragma once

#include "inference/archive.h"

namespace qb::completion {

// Empty weights stand for ones.
inline double weight_of(const Vector& weights, Index i) {
  return weights.size() > 0 ? weights[i] : 1;
}

// Each row has a block x: its factors, then its offset if the model has offsets. The side holds
// the packed second moments of (x, 1), whose last row is the mean. A draw has no variance.
class Side {
 public:
  // Every block starts at 0, and total() is not yet set. Runtimes below merge sums over the rows.
  Side(Index size, Index dimension, Vector prior_weights = {});

  Index size() const { return moments_.rows(); }
  Index dimension() const { return total_.rows() - 1; }

  // Each row's multiplier of the prior's precision, below 1 for a very large row. It may be empty.
  const Vector& prior_weights() const { return prior_weights_; }

  // The sum over rows of E (x, 1)(x, 1)', each times its pull.
  const Matrix& total() const { return total_; }

  const Table& moments(const Runtime& runtime);

  // E (x, 1) for each row.
  Table means(const Runtime& runtime);

  // One row of means(), valid from an update until the next transform().
  const double* updated_mean(Index i) const { return moments_.row(i) + packed_size(dimension()); }

  // Maps (x, 1) to map (x, 1), which can rotate, shift, drop or insert coordinates. The table
  // follows only when it is next read, so the side that a sweep overwrites first costs nothing.
  void transform(const Matrix& map);

  // The maps since the table was last read or written; empty if there are none.
  const Matrix& pending() const { return pending_; }

  // Gives coordinates `first` onwards, now zero, the columns of `values`, with no variance.
  void fill(Index first, const Table& values, const Runtime& runtime);

  // Works out total() from the table.
  void add_up(const Runtime& runtime);

  // Hands out the table to be overwritten; finish_update() then supplies its new total.
  Table& begin_update();
  void finish_update(Matrix total, bool drawn) {
    total_ = std::move(total);
    drawn_ = drawn;
  }

  // If so, the means say all that the moments do.
  bool is_draw() const { return drawn_; }

  // The table is left out if the next sweep will overwrite it unread.
  void archive(Archive& archive, int axis, bool with_table);

 private:
  Table moments_;
  Vector prior_weights_;
  Matrix total_;
  Matrix pending_;
  bool drawn_ = false;
};

}  // namespace qb::completion
