#include "models/completion/strength.h"

namespace qb::completion {
namespace {

// A component that is dying loses its posterior mean and keeps its variance. Below this share of
// its expected square, the mean moves no cell by more than 3% of that cell's uncertainty.
constexpr double kDeadShare = 1e-3;

// Dying can take many sweeps. So a component at half of what can be seen also goes, if its mean
// square is below this share of the tempered noise's variance: losing it adds 0.01% to the error.
constexpr double kNegligibleShare = 2e-4;

// Adds up a matrix of `rank` x 2 terms over a mode's lines.
template <class Add>
Matrix sum_lines(const Mode& mode, Index rank, const Add& add) {
  const Matrix zeros = Matrix::Zero(rank, 2);
  Matrix sums =
      mode.runtime.sum(split_evenly(mode.side.size(), 8 * rank + 64), zeros, [&](Range lines) {
        Matrix part = zeros;
        for (Index i = lines.begin; i < lines.end; ++i) add(i, part);
        return part;
      });
  merge(sums, mode.runtime);
  return sums;
}

// Of each component's squared means: the sum over the lines, and that over the cells.
Matrix mean_squares(Model& model, int axis) {
  const Mode& mode = model.factors().mode(axis);
  const Index rank = model.factors().rank();
  if (mode.side.is_diagonal()) {
    const Matrix basis = mode.side.pending().topRows(rank);
    Matrix sums(rank, 2);
    for (const int counted : {DiagonalSums::by_rows, DiagonalSums::by_cells}) {
      sums.col(counted) = product(basis, mode.side.own_sums().products[counted])
                              .cwiseProduct(basis)
                              .rowwise()
                              .sum();
    }
    return sums.cwiseMax(0);
  }
  const Table means = model.factors().side(axis).means(mode.runtime);
  return sum_lines(mode, rank, [&](Index i, Matrix& part) {
    const Eigen::Map<const Vector> mean(means.row(i), rank);
    part.col(0) += mean.cwiseAbs2() * weight_of(mode.side.prior_weights(), i);
    part.col(1) += mean.cwiseAbs2() * model.cells().count_in(axis, i);
  });
}

}  // namespace

Strengths strengths(Model& model) {
  const Cells& cells = model.cells();
  const Index rank = model.factors().rank();
  Vector mean_share = Vector::Ones(rank);
  Vector squares = Vector::Ones(rank);
  for (int axis = 0; axis < cells.modes(); ++axis) {
    const Mode& mode = model.factors().mode(axis);
    const Matrix sums = mean_squares(model, axis);
    mean_share.array() *= sums.col(0).array() / mode.side.total().diagonal().head(rank).array();
    squares.array() *= sums.col(1).array() / cells.count();
  }
  const double negligible =
      std::min(std::pow(model.least_visible() / 2, 2), kNegligibleShare / model.noise().weight());
  Strengths found{squares.cwiseSqrt(), {}};
  for (Index l = 0; l < rank; ++l) {
    if (mean_share[l] > kDeadShare && squares[l] > negligible) found.alive.push_back(l);
  }
  return found;
}

// As in EM for a variance: the mean over the lines of the squared share of it that each resolves.
Vector convergence_rates(Model& model) {
  Factorisation& factors = model.factors();
  const int longer = model.cells().lines(0) < model.cells().lines(1) ? 1 : 0;
  const Mode& mode = factors.mode(longer);
  const Table variances = factors.side(longer).variances(mode.runtime);
  const Matrix sums = sum_lines(mode, factors.rank(), [&](Index i, Matrix& part) {
    for (Index l = 0; l < factors.rank(); ++l) {
      const double variance = variances(i, l);
      part(l, 0) += std::pow(
          1 - variance * factors.component(l).precision() * weight_of(mode.side.prior_weights(), i),
          2);
    }
  });
  return sums.col(0) / mode.lines;
}

}  // namespace qb::completion
