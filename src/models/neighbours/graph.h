// Clicks as a graph between rows and columns. With X the clicks, W the rows' weights and S the
// columns' scales, A = S X'W X S says how much each two columns go together. It is never formed: a
// *hop* multiplies by it through the clicks.
#pragma once

#include <vector>

#include "data/cells.h"

namespace qb::neighbours {

struct Graph {
  SparseView columns;  // a line for each column, which lists its rows
  const double* row_weights;
  const double* column_scales;

  Index size() const { return columns.rows; }
};

// For each query, its weights on some columns.
struct Queries {
  SparseView weights;
  const std::int32_t* lines;  // those that are asked for, from 1
  Index count;

  Index line(Index query) const { return lines[query] - 1; }
};

// Takes a few queries through the graph at once, one in each lane. One thread uses it.
class Walk {
 public:
  static constexpr Index kNarrow = 4;
  static constexpr Index kWide = 64;

  // The lanes that suit so many queries.
  static Index lanes_for(Index queries) { return queries > 2 * kNarrow ? kWide : kNarrow; }

  Walk(const Graph& graph, Index lanes, Isa isa);
  void start(const Queries& queries, Range taken);
  void hop();

  // The lanes of each column, one column after another.
  const float* values() const { return columns_.data(); }

 private:
  const Graph& graph_;
  Index lanes_;
  Isa isa_;
  std::vector<float> columns_;
  std::vector<float> rows_;
  std::vector<bool> reached_;  // the columns that are not 0, before the first hop
};

// The tasks for so many queries.
Blocks walks_of(Index queries);

// For each of the cells, whose rows are queries in order, its value after each of so many hops. A
// column that the graph lacks gets 0.
Table hops_at(const Graph& graph, const Queries& queries, const CellList& cells, Index depth,
              const Runtime& runtime);

}  // namespace qb::neighbours
