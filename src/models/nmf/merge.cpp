#include "models/nmf/merge.h"

#include "models/nmf/growth.h"

namespace qb::nmf {
namespace {

Matrix mean_gram(const Model& model, int axis) {
  return cross_product(model.side(axis).means, model.side(axis).means, model.runtime());
}

struct StandIns {
  Vector weights;
  double unexplained;  // the squares that they leave
};

// Non-negative least squares of column l on the columns from `first`, by coordinate descent. Most
// weights stay at 0, and cost nothing while they do.
StandIns stand_ins(const Matrix& gram, Index l, Index first) {
  Vector weights = Vector::Zero(gram.rows());
  Vector slopes = gram.col(l);
  for (int pass = 0; pass < 30; ++pass) {
    for (Index k = first; k < gram.rows(); ++k) {
      if (k == l || gram(k, k) == 0 || (weights[k] == 0 && slopes[k] <= 0)) continue;
      const double step = std::max(slopes[k] / gram(k, k), -weights[k]);
      weights[k] += step;
      slopes -= step * gram.col(k);
    }
  }
  const double unexplained = slopes[l] - weights.dot(slopes);
  return {std::move(weights), unexplained};
}

struct Merge {
  double loss;
  Index component;
  int receiving_axis;
  Vector weights;
};

// A spare component can hide in the holes, where nothing holds it down. Returns one, or -1.
Index hidden_component(const Model& model) {
  const Grid& grid = model.grid();
  if (!grid.has_holes()) return -1;
  std::array<Table, 2> squares{model.side(0).means, model.side(1).means};
  for (Table& side : squares) {
    for (Index i = 0; i < side.rows(); ++i) row_of(side, i) = row_of(side, i).cwiseAbs2();
  }
  Table in_holes;
  multiply(grid.holes(0), squares[1], in_holes, model.runtime());
  const Vector hidden = cross_product(squares[0], in_holes, model.runtime()).diagonal();
  for (Index l = model.known(); l < model.rank(); ++l) {
    const double total = model.side(0).gram(l, l) * model.side(1).gram(l, l);
    if (total - hidden[l] < total * grid.observed_share() / 2) return l;
  }
  return -1;
}

bool hand_over(Model& model, const Merge& merge) {
  if (merge.component < 0) return false;
  Matrix mixing = Matrix::Identity(model.rank(), model.rank());
  mixing.row(merge.component) = merge.weights.transpose();
  std::vector<Index> kept;
  for (Index l = 0; l < model.rank(); ++l) {
    if (l != merge.component) kept.push_back(l);
  }
  model.keep_components(kept, merge.receiving_axis, mixing);
  return true;
}

}  // namespace

bool drop_dead(Model& model) {
  const Grid& grid = model.grid();
  const double negligible =
      1e-3 * static_cast<double>(grid.size(0) + grid.size(1)) / model.weight();
  std::vector<Index> alive;
  for (Index l = 0; l < model.rank(); ++l) {
    const double squares = model.side(0).gram(l, l) * model.side(1).gram(l, l);
    if (l < model.known() || squares > negligible) alive.push_back(l);
  }
  if (static_cast<Index>(alive.size()) == model.rank()) return false;
  model.keep_components(alive, 0, Matrix::Identity(model.rank(), model.rank()));
  return true;
}

bool merge_weakest(Model& model) {
  const std::array<Matrix, 2> grams{mean_gram(model, 0), mean_gram(model, 1)};
  Merge best{4 * least_visible_squares(model), -1, 0, {}};
  for (Index l = model.known(); l < model.rank(); ++l) {
    for (const int axis : {0, 1}) {
      // Known columns of V cannot take on another's.
      const StandIns others = stand_ins(grams[1 - axis], l, axis == 1 ? model.known() : 0);
      const double loss = grams[axis](l, l) * others.unexplained;
      if (loss < best.loss) best = {loss, l, axis, others.weights};
    }
  }
  return hand_over(model, best);
}

bool drop_hidden(Model& model) {
  return hand_over(model, {0, hidden_component(model), 0, Vector::Zero(model.rank())});
}

}  // namespace qb::nmf
