// Products of a dense or sparse matrix with a table.
#pragma once

#include <cstdint>

#include "math/table.h"

namespace qb {

// Compressed rows in someone else's memory, with indices ascending in each row.
struct SparseView {
  Index rows;
  Index cols;
  const std::int64_t* start;
  const std::int32_t* index;
  const double* value;  // null stands for all ones

  Index entries() const { return start[rows] - start[0]; }
  Index entries_in(Index row) const { return start[row + 1] - start[row]; }

  Range entries_within(Index row, Range columns) const {
    const std::int32_t* first = index + start[row];
    const std::int32_t* last = index + start[row + 1];
    if (columns.begin > 0) first = std::lower_bound(first, last, columns.begin);
    if (columns.end < cols) last = std::lower_bound(first, last, columns.end);
    return {first - index, last - index};
  }

  // The same for tiles of columns that are taken in order: `begin` is where the row's entries in
  // the last tile ended. It reads what a kernel will read next, where a search would miss the
  // cache.
  Range entries_from(Index begin, Index row, Index end_column) const {
    Index end = end_column == cols ? start[row + 1] : begin;
    while (end + 8 < start[row + 1] && index[end + 8] < end_column) end += 8;
    while (end < start[row + 1] && index[end] < end_column) ++end;
    return {begin, end};
  }

  SparseView with_values(const double* values) const { return {rows, cols, start, index, values}; }
  SparseView pattern() const { return with_values(nullptr); }
};

// Splits the rows into tasks by their entries, not their number.
Blocks split_rows(const SparseView& a, Range rows, Index work_per_entry, Index work_per_row);

inline Blocks split_rows(const SparseView& a, Index work_per_entry, Index work_per_row = 0) {
  return split_rows(a, {0, a.rows}, work_per_entry, work_per_row);
}

// Splits a's `columns` so that their rows of a table fit the fast cache. There is at least one.
std::vector<Range> cache_tiles(const SparseView& a, Range columns, Index bytes_per_column);

// out = a b
void multiply(const MatrixView& a, const Table& b, Table& out, const Runtime& runtime);
void multiply(const SparseView& a, const Table& b, Table& out, const Runtime& runtime);

// Row i of out is the packed sum of x x' over the rows x of b where row i of a has an entry.
void sum_outer_products(const SparseView& a, const Table& b, Table& out, const Runtime& runtime);

// out += a b on the calling thread, for use inside a task. It reads b from row `first` on.
void multiply_add(const MatrixView& a, const Table& b, Table& out, Isa isa, Index first = 0);

// out += a x on the calling thread, for an a whose rows or whose columns are contiguous.
void multiply_add(const MatrixView& a, const double* x, double* out, Isa isa);

}  // namespace qb
