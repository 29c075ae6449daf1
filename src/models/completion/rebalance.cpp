#include "models/completion/rebalance.h"

namespace qb::completion {
namespace {

// u -> u - shift with c -> c + shift'v. The objective is quadratic in the shift.
void shift_into_offsets(Factorisation& factors, int axis) {
  const Index offset = factors.rank();
  const Index unit = offset + 1;
  const Index rank = factors.rank();
  const Matrix own = factors.mode(axis).deviations();
  const Matrix other = factors.mode(1 - axis).deviations();
  const BlockPrior prior = factors.block_prior(1 - axis);

  Matrix curvature = prior.precision[offset] * other.topLeftCorner(rank, rank);
  Matrix slope(rank, 1);
  for (Index l = 0; l < rank; ++l) {
    curvature(l, l) += prior.precision[l] * own(unit, unit);
    slope(l, 0) =
        prior.precision[l] * own(unit, l) -
        prior.precision[offset] * (other(offset, l) - prior.mean[offset] * other(unit, l));
  }
  const Matrix shift = solve_positive(curvature, slope);
  auto [maps, log_dets] = factors.identity();
  for (Index l = 0; l < rank; ++l) {
    maps[axis](l, unit) = -shift(l, 0);
    maps[1 - axis](offset, l) = shift(l, 0);
  }
  factors.remap({maps, log_dets});
}

// The part of the objective that a rotation changes, less the entropy.
double prior_cost(const Factorisation& factors, const Vector& squares) {
  Variance component(factors.prior().components, 1);
  double cost = 0;
  for (Index l = 0; l < squares.size(); ++l) {
    component.update(factors.lines(), squares[l], Take::moments());
    cost += component.objective();
  }
  return cost;
}

// The best sum of squares for a component's row side, when the product of the two sides' sums is
// fixed. It solves a quadratic, and gives both sides nearly the same mean square.
double best_row_squares(const Factorisation& factors, double product) {
  const InverseGamma& prior = factors.prior().components;
  const double rows = factors.mode(0).lines + prior.shape;
  const double cols = factors.mode(1).lines + prior.shape;
  const double tilt = prior.rate * (rows - cols) / 2;
  const double root = std::sqrt(tilt * tilt + rows * cols * product);
  return tilt >= 0 ? (root + tilt) / cols : rows * product / (root - tilt);
}

void rotate(Factorisation& factors) {
  const Index rank = factors.rank();
  const Matrix row_moments = factors.mode(0).deviations().topLeftCorner(rank, rank);
  const Matrix col_moments = factors.mode(1).deviations().topLeftCorner(rank, rank);
  const Spectrum rows = symmetric_spectrum(row_moments);
  const Vector roots = rows.values.cwiseSqrt();
  const Matrix whiten = roots.cwiseInverse().asDiagonal() * rows.vectors.transpose();
  const Matrix colour = roots.asDiagonal() * rows.vectors.transpose();
  const Spectrum joint =
      symmetric_spectrum(product(product(colour, col_moments), colour.transpose()));

  Vector scales(rank);
  Vector squares(rank);
  double log_det = 0;
  for (Index l = 0; l < rank; ++l) {
    const double row_squares = best_row_squares(factors, joint.values[l]);
    scales[l] = std::sqrt(row_squares);
    squares[l] = row_squares + joint.values[l] / row_squares;
    log_det += std::log(scales[l] / roots[l]);
  }
  const double imbalance = factors.mode(0).lines - factors.mode(1).lines;
  const double change = prior_cost(factors, squares) - imbalance * log_det -
                        prior_cost(factors, row_moments.diagonal() + col_moments.diagonal());
  // Moments too ill-conditioned to rotate give NaN, and are left as they are.
  if (std::isnan(change) || change >= 0) return;

  // Rounding can decide an eigenvector's sign, so each component keeps the sign that it had.
  const Matrix turn = product(joint.vectors.transpose(), whiten);
  for (Index l = 0; l < rank; ++l) scales[l] = std::copysign(scales[l], turn(l, l));
  std::vector<Matrix> maps = factors.identity().maps;
  maps[0].topLeftCorner(rank, rank) =
      product(scales.asDiagonal() * joint.vectors.transpose(), whiten);
  maps[1].topLeftCorner(rank, rank) =
      product(scales.cwiseInverse().asDiagonal() * joint.vectors.transpose(), colour);
  factors.remap({maps, {log_det, -log_det}});
}

}  // namespace

void rebalance(Factorisation& factors) {
  if (factors.rank() == 0) return;
  if (factors.prior().offsets) {
    for (const int axis : {0, 1}) shift_into_offsets(factors, axis);
  }
  rotate(factors);
}

}  // namespace qb::completion
