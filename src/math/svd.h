// Leading singular vectors of a matrix that is known only through its products.
#pragma once

#include <functional>

#include "math/linear.h"

namespace qb {

struct LinearMap {
  Index rows;
  Index cols;
  std::function<void(const Table&, Table&)> apply;
  std::function<void(const Table&, Table&)> apply_transposed;
};

// Directions beyond the map's numerical rank have value 0 and zero vectors.
struct Svd {
  Table u;
  Vector values;  // largest first
  Table v;
};

// Subspace iteration from a fixed random start, so that the result needs no seed. Each pass
// costs two products; one pass is exact when `count` reaches the map's rank. The map's rows, and so
// those of u, may be split between processes.
Svd truncated_svd(const LinearMap& map, Index count, int passes, const Runtime& runtime);

// Of left right', which is never formed.
Svd product_svd(const MatrixView& left, const MatrixView& right, Index count, int passes,
                const Runtime& runtime);

}  // namespace qb
