// One side of the model of clicks, and its update given the other.
#pragma once

#include "math/linear.h"
#include "math/product.h"

namespace qb::clicks {

// Entry l of line i has the prior N(0, widths[i] * scales[l]), and an independent normal posterior.
struct Lines {
  Vector weights;  // a cell's loss is multiplied by those of its row and its column
  Vector widths;
  Vector scales;
  Table means;
  Table variances;

  // The sum over the lines of weight times E x x'. Through it every cell that was not clicked
  // counts. The runtime merges sums over these lines.
  Matrix gram(const Runtime& runtime) const;
};

struct Given {
  const Lines& other;
  const Matrix& gram;  // of all the other side's lines
  double precision;    // the temperature over the noise's variance
  bool floats;
};

// Sums over the updated lines.
struct Sums {
  double clicked_loss;  // what clicks add to the loss of cells that are all zero
  double log_det;       // of each line's posterior precision times its width
  Vector squares;       // for each component, E x^2 over the width

  Sums& operator+=(const Sums& more);
};

// Sets each variance to its optimum, and moves each mean to the best point along its preconditioned
// gradient. The components are nearly orthogonal, so that is most of the way. A cell's value is the
// confidence that its click adds.
// The runtime merges sums over the other side's lines.
Sums update(const SparseView& cells, Lines& own, const Given& given, const Runtime& runtime);

}  // namespace qb::clicks
