// The leading eigenvectors of a graph's A.
#pragma once

#include "math/linear.h"
#include "models/neighbours/graph.h"

namespace qb::neighbours {

struct Basis {
  Table vectors;  // a row for each column of the graph
  Vector values;  // largest first
};

// From the columns of `start`, and then from fixed random ones, so that it needs no seed.
Basis leading_vectors(const Graph& graph, Index rank, const MatrixView& start, Index passes,
                      const Runtime& runtime);

}  // namespace qb::neighbours
