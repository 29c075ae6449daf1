#include "data/grid.h"

#include <numeric>

namespace qb {

Grid::Grid(const MatrixView& dense, double scale, double squares, const Runtime& runtime)
    : Grid(dense, scale, squares) {
  // A thin matrix's panels would be mostly padding.
  if (!runtime.allows_floats(observed()) || std::min(size(0), size(1)) < 32) return;
  panels_.emplace_back(dense, 1 / scale, runtime);
  panels_.emplace_back(dense.transposed(), 1 / scale, runtime);
}

Grid::Grid(const CellList& nonzero, Index rows, Index cols, double scale, const Runtime& runtime)
    : Grid({nullptr, rows, cols, 0, 0}, scale, 0) {
  const double* values =
      sparse_.emplace(CellSource{nonzero, rows, cols, 0, scale}, runtime).along(0).value;
  squares_ = runtime.sum(split_evenly(nonzero.count, 8), 0.0, [&](Range entries) {
    return dot(values + entries.begin, values + entries.begin, entries.size());
  });
}

void Grid::set_holes(const CellList& holes, const Runtime& runtime) {
  if (holes.count == 0) return;
  holes_.emplace(CellSource{holes, size(0), size(1), 0, 1}, runtime);
  weighted_ = holes.value != nullptr;
  missing_ = depth_ = static_cast<double>(holes.count);
  if (!weighted_) return;
  missing_ = static_cast<double>(std::count(holes.value, holes.value + holes.count, 1.0));
  depth_ = std::accumulate(holes.value, holes.value + holes.count, 0.0);
}

void Grid::multiply(int axis, const Table& b, Table& out, double noise_precision,
                    const Runtime& runtime) const {
  if (sketch_) {
    const Matrix inner = cross_product(axis == 0 ? sketch_->v : sketch_->u, b, runtime);
    const Table weighted(view_of(sketch_->values.asDiagonal() * inner));
    qb::multiply((axis == 0 ? sketch_->u : sketch_->v).view(), weighted, out, runtime);
    return;
  }
  if (sparse_) {
    qb::multiply(sparse_->along(axis), b, out, runtime);
    return;
  }
  if (!panels_.empty() && runtime.allows_floats(observed(), noise_precision)) {
    panels_[axis].multiply(b, out, runtime);
    return;
  }
  // The shorter of the two tables takes the scale, so the values need no copy.
  const MatrixView values = axis == 0 ? dense_ : dense_.transposed();
  if (values.rows < values.cols) {
    qb::multiply(values, b, out, runtime);
    out *= 1 / scale_;
  } else {
    Table scaled = b;
    scaled *= 1 / scale_;
    qb::multiply(values, scaled, out, runtime);
  }
}

}  // namespace qb
