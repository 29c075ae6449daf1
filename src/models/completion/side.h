// The posterior of all rows, or of all columns.
#pragma once

#include "inference/archive.h"

namespace qb::completion {

// Empty weights stand for ones.
inline double weight_of(const Vector& weights, Index i) {
  return weights.size() > 0 ? weights[i] : 1;
}

// Sums over the rows of a diagonal side, in its own coordinates z. A row counts once, or once for
// each of its cells, or for each of its cells by its noise's weight.
struct DiagonalSums {
  enum Counting { by_rows, by_cells, by_precision };
  static constexpr std::array<Counting, 3> kCountings{by_rows, by_cells, by_precision};

  std::array<Matrix, 3> products;  // of the means of (z, 1)
  std::array<Vector, 3> variances;

  // Of E (z, 1)(z, 1)'.
  Matrix moments(Counting counting) const;

  DiagonalSums& operator+=(const DiagonalSums& other);
  void merge(const Runtime& runtime);
};

// Each row has a block x: its factors, then its offset if the model has offsets. The side holds
// the packed second moments of (x, 1), whose last row is the mean. A draw has no variance.
//
// For cheap sweeps a side is *diagonal*: (x, 1) is pending() times (z, 1), where the entries of z
// are independent, and it holds only their means and variances. Reading its moments() ends that.
class Side {
 public:
  // Every block starts at 0, and total() is not yet set. Runtimes below merge sums over the rows.
  Side(Index size, Index dimension, Vector prior_weights = {});

  Index size() const { return moments_.rows(); }
  Index dimension() const { return total_.rows() - 1; }

  // Each row's multiplier of the prior's precision, below 1 for a very large row. It may be empty.
  const Vector& prior_weights() const { return prior_weights_; }

  // The sum over rows of E (x, 1)(x, 1)', each times its prior weight.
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
  void fill(Index first, const Table& values, const std::vector<double>& counts,
            const Runtime& runtime);

  // Works out total() from the table.
  void add_up(const Runtime& runtime);

  // Hands out the table to be overwritten; finish_update() then supplies its new total.
  Table& begin_update();
  void finish_update(Matrix total, bool drawn) {
    total_ = std::move(total);
    drawn_ = drawn;
  }

  // Keeps only the variances of the present coordinates. It is not for rows with prior weights.
  // Here and above, `counts` are the rows' counts of cells.
  void make_diagonal(const std::vector<double>& counts, const Runtime& runtime);
  bool is_diagonal() const { return diagonal_; }

  // Of a diagonal side: E (z, 1), the variances of z, and their sums.
  const Table& own_means() const { return moments_; }
  const Table& own_variances() const { return variances_; }
  const DiagonalSums& own_sums() const { return sums_; }

  // Of a diagonal side: the sum over the rows of the variance of an entry of x.
  double total_variance(Index entry) const;

  // Takes new ones, in coordinates that `basis` maps to (x, 1).
  void finish_update(Table means, Table variances, DiagonalSums sums, Matrix basis);

  // Of each entry of x.
  Table variances(const Runtime& runtime);

  // If so, the means say all that the moments do.
  bool is_draw() const { return drawn_; }

  // The table is left out if the next sweep will overwrite it unread.
  void archive(Archive& archive, int axis, bool with_table);

 private:
  void fill_diagonal(Index first, const Table& values);
  void add_up_diagonal(const std::vector<double>& counts, const Runtime& runtime);
  void expand(const Runtime& runtime);

  Table moments_;
  Vector prior_weights_;
  Matrix total_;
  Matrix pending_;
  bool drawn_ = false;
  bool diagonal_ = false;
  Table variances_;
  DiagonalSums sums_;
};

}  // namespace qb::completion
