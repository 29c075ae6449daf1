// A matrix with a value in every cell, dense or sparse, apart from some holes.
#pragma once

#include <optional>

#include "data/cells.h"
#include "math/panels.h"
#include "math/svd.h"

namespace qb {

// Holds the values divided by `scale`. The holes hold 0.
//
// A cell of weight w is a hole of depth 1 - w, and holds w times its value. The sum of squares is
// then that of w y^2.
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

  // The list's values are the depths. With none, every depth is 1.
  void set_holes(const CellList& holes, const Runtime& runtime);

  Index size(int axis) const { return axis == 0 ? dense_.rows : dense_.cols; }
  double observed() const { return cells() - missing_; }
  double observed_share() const { return 1 - depth_ / cells(); }
  double sum_of_squares() const { return squares_; }
  bool has_holes() const { return holes_.has_value(); }

  // With their depths.
  SparseView holes(int axis) const {
    return weighted_ ? holes_->along(axis) : holes_->along(axis).pattern();
  }

  // out = y b on axis 0, and y'b on axis 1. The caller's `noise_precision` decides if floats will
  // do.
  void multiply(int axis, const Table& b, Table& out, double noise_precision,
                const Runtime& runtime) const;

 private:
  Grid(const MatrixView& dense, double scale, double squares)
      : dense_(dense), scale_(scale), squares_(squares) {}

  double cells() const { return static_cast<double>(size(0) * size(1)); }

  MatrixView dense_;
  double scale_;
  double squares_;
  std::vector<Panels> panels_;
  std::optional<Cells> sparse_;
  std::optional<Cells> holes_;
  bool weighted_ = false;
  double missing_ = 0;
  double depth_ = 0;  // of all the holes
  const Svd* sketch_ = nullptr;
};

}  // namespace qb
