#include "models/completion/pattern.h"

#include "math/svd.h"

namespace qb::completion {
namespace {

void divide_by_root_counts(Table& table, const SparseView& cells) {
  for (Index i = 0; i < table.rows(); ++i) row_of(table, i) /= std::sqrt(cells.entries_in(i));
}

Svd pattern_svd(const Cells& cells, Index count, int passes, const Runtime& runtime) {
  const auto along = [&](int axis) {
    return [&, axis](const Table& x, Table& out) {
      Table scaled = x;
      divide_by_root_counts(scaled, cells.along(1 - axis));
      multiply(cells.along(axis).pattern(), scaled, out, runtime);
      divide_by_root_counts(out, cells.along(axis));
    };
  };
  return truncated_svd({cells.along(0).rows, cells.along(1).rows, along(0), along(1)}, count,
                       passes, runtime);
}

// The first singular value is always 1. Cells picked at random keep the rest below an edge.
bool is_structured(const Cells& cells, const Runtime& runtime) {
  const double edge =
      (std::sqrt(cells.along(0).rows) + std::sqrt(cells.along(1).rows)) / std::sqrt(cells.count());
  return pattern_svd(cells, 4, 3, runtime).values[1] > 1.1 * edge;
}

}  // namespace

std::array<Table, 2> pattern_loadings(const Cells& cells, bool only_if_structured,
                                      const Runtime& runtime) {
  const Index count = std::min<Index>(32, std::min(cells.along(0).rows, cells.along(1).rows) / 4);
  if (count < 4 || (only_if_structured && !is_structured(cells, runtime))) {
    return {Table(cells.along(0).rows, 0), Table(cells.along(1).rows, 0)};
  }
  Svd svd = pattern_svd(cells, count, 3, runtime);
  divide_by_root_counts(svd.u, cells.along(0));
  divide_by_root_counts(svd.v, cells.along(1));
  return {std::move(svd.u), std::move(svd.v)};
}

Table pattern_features(const SparseView& cells, const Table& other_loadings,
                       const Runtime& runtime) {
  if (other_loadings.cols() == 0) return {cells.rows, 0};
  Table directions;
  multiply(cells.pattern(), other_loadings, directions, runtime);
  Table log_counts(cells.rows, 1);
  for (Index i = 0; i < cells.rows; ++i) {
    row_of(directions, i).normalize();
    log_counts(i, 0) = std::log(cells.entries_in(i));
  }
  return side_by_side(directions, log_counts);
}

}  // namespace qb::completion
