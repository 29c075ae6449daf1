// A matrix with a value in every cell, dense or sparse, apart from some holes.
#pragma once

#include <optional>

#include "data/cells.h"
#include "math/panels.h"
#include "math/svd.h"

namespace qb {

// Holds the values divided by `scale`. The holes hold 0.
class Grid {
 public:
  // Borrows the values, whose squares sum to `squares` once scaled. A large matrix is also copied
  // as floats, once for each axis.
  Grid(const MatrixView& dense, double scale, double squares, const Runtime& runtime);

  // Cells that are not listed are 0.
  Grid(const CellList& nonzero, Index rows, Index cols, double scale, const Runtime& runtime);

  // A stand-in for `exact` whose products are cheap. It borrows the SVD.
  Grid(const Grid& exact, const Svd& sketch, double squares) : Grid(exact.dense_, 1, squares) {
    sketch_ = &sketch;
  }

  void set_holes(const CellList& holes, const Runtime& runtime);

  Index size(int axis) const { return axis == 0 ? dense_.rows : dense_.cols; }
  double observed() const;
  double observed_share() const { return observed() / static_cast<double>(size(0) * size(1)); }
  double sum_of_squares() const { return squares_; }
  const std::optional<Cells>& holes() const { return holes_; }

  // out = y b on axis 0, and y'b on axis 1. The caller's `noise_precision` decides if floats will
  // do.
  void multiply(int axis, const Table& b, Table& out, double noise_precision,
                const Runtime& runtime) const;

 private:
  Grid(const MatrixView& dense, double scale, double squares)
      : dense_(dense), scale_(scale), squares_(squares) {}

  MatrixView dense_;
  double scale_;
  double squares_;
  std::vector<Panels> panels_;
  std::optional<Cells> sparse_;
  std::optional<Cells> holes_;
  const Svd* sketch_ = nullptr;
};

}  // namespace qb
