// Sums over the rows of a table that a sparse matrix's entries select, in doubles or in floats.
#pragma once

#include "math/product.h"

namespace qb {

// Floats are added up over this many entries at most, and those sums in doubles.
constexpr Index kFloatRun = 512;

constexpr Index kCacheLineBytes = 64;

// The `lines` of a table as the kernels read them. Each row is padded with zeros to whole vectors,
// and one more row is all zeros.
template <class Number>
class Gathered {
 public:
  // The caller then fills every row's first `cols` places.
  void reshape(Range lines, Index cols, Index multiple_of_bytes) {
    const Index multiple = multiple_of_bytes / Index{sizeof(Number)};
    lines_ = lines;
    cols_ = cols;
    stride_ = (cols + multiple - 1) / multiple * multiple;
    // A vector that starts within the last row may run past it.
    values_.clear();
    values_.resize((lines.size() + 2) * stride_);
    std::fill(row(lines.end), row(lines.end + 2), Number{0});
  }

  // Each of the lines becomes that row of `from` times its factor. No factors stand for ones.
  void fill(const Table& from, const double* factors, const Runtime& runtime);

  void set_row(Index j, const double* values, double factor) {
    Number* out = row(j);
    for (Index k = 0; k < cols_; ++k) out[k] = static_cast<Number>(values[k] * factor);
    std::fill(out + cols_, out + stride_, Number{0});
  }

  Range lines() const { return lines_; }
  Index cols() const { return cols_; }
  Index stride() const { return stride_; }
  Number* row(Index j) { return values_.data() + (j - lines_.begin) * stride_; }
  const Number* row(Index j) const { return values_.data() + (j - lines_.begin) * stride_; }

 private:
  Range lines_{};
  Index cols_ = 0;
  Index stride_ = 0;
  Buffer<Number> values_;
};

// For each of a's `rows`, sets that row of out to the packed sum of x x' over its entries, where x
// is the entry's row of b. If a has values, b's last column is not part of x: its product with the
// entry's value is added to the column before it. Its rows must fill whole cache lines.
template <class Number>
void sum_outer_products(const SparseView& a, Range rows, const Gathered<Number>& b, Table& out,
                        const Runtime& runtime);

}  // namespace qb
