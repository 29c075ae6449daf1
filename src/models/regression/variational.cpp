#include "models/regression/variational.h"

#include <stdexcept>

namespace qb::regression {
namespace {

InverseRoot starting_root(const Matrix& precision, const Runtime& runtime) {
  InverseRoot inverse = inverse_root(precision, runtime);
  if (!inverse.exists()) throw std::range_error("the starting precision is not positive");
  return inverse;
}

}  // namespace

Variational::Variational(Model model, const Family* family, const Vector& mean,
                         const Matrix& precision, const Runtime& runtime)
    : model_(std::move(model)),
      family_(family),
      runtime_(runtime),
      state_(evaluate(mean, precision, starting_root(precision, runtime))) {}

Variational::State Variational::evaluate(const Vector& mean, Matrix precision,
                                         const InverseRoot& inverse) const {
  Gaussian q{mean, Matrix(mean.size(), 0)};
  double entropy = 0;
  if (family_ && family_->kind == Family::Kind::full) {
    q.root = inverse.root;
    entropy = inverse.log_determinant;
  } else if (family_) {
    const Vector scales = family_->scales(precision);
    q.root = family_->basis * scales.asDiagonal();
    entropy = scales.array().log().sum();
  }
  const Sums sums = expected_loss(model_.design, q, runtime_);
  const NormalPrior& prior = model_.prior;
  Variance noise = model_.noise;
  noise.update(model_.temperature * model_.observations, 2 * model_.temperature * sums.value,
               nullptr);
  const double spread = (prior.precision.asDiagonal() * q.root.cwiseAbs2()).sum() -
                        prior.precision.array().log().sum() - static_cast<double>(mean.size());
  const double objective = noise.objective() + prior.penalty(mean) + spread / 2 - entropy;
  return {std::move(q), std::move(precision), noise, to_matrix(sums.derivatives.view()), objective};
}

double Variational::sweep() {
  const Index d = state_.q.mean.size();
  const double weight = model_.temperature * state_.noise.precision();
  Matrix wanted = weight * state_.derivatives.leftCols(d);
  wanted.diagonal() += model_.prior.precision;
  const Vector gradient = weight * state_.derivatives.col(d) + model_.prior.gradient(state_.q.mean);
  const double rounding = 1e-12 * (std::abs(state_.objective) + 1);
  for (step_ = std::min(1.0, 1.5 * step_); step_ > 1e-9; step_ /= 2) {
    // Towards a mode only the mean is damped, as in Newton's method.
    Matrix precision = family_ ? (1 - step_) * state_.precision + step_ * wanted : wanted;
    const InverseRoot inverse = inverse_root(precision, runtime_);
    if (!inverse.exists()) continue;
    const Vector whitened = inverse.root.transpose() * gradient;
    State next =
        evaluate(state_.q.mean - inverse.root * (step_ * whitened), std::move(precision), inverse);
    if (next.objective <= state_.objective + rounding) {
      state_ = std::move(next);
      break;
    }
  }
  return state_.objective;
}

}  // namespace qb::regression
