// Deterministic Gaussian VB for a regression, by damped natural gradient steps. The likelihood's
// own parameters move by Newton's method in the same steps, and take their spread from its
// curvature.
#pragma once

#include "inference/optimise.h"
#include "models/regression/model.h"

namespace qb::regression {

class Variational : public Optimisable {
 public:
  // The family must outlive it. With none it finds the mode, and the precision is the curvature
  // there.
  Variational(Model model, const Family* family, const Vector& mean, const Matrix& precision,
              const Vector& nuisance, const Runtime& runtime);

  double sweep() override;

  // A short step gains little however far the optimum is, so it is asked for less.
  double objective_unit() const override {
    return step_ * static_cast<double>(state_.q.mean.size());
  }

  // The noise's standard deviation.
  Monitored monitored() const override { return {{"sigma", state_.noise.sd()}}; }

  // Changes nothing, but keeps a fit going whose small gain was a failed search and no optimum.
  bool restructure(double gain, bool ending) override;

  // Has converged only where the derivatives agree that the optimum is near.
  Optimised fit(const OptimiseOptions& options, const Progress& progress);

  // Whether the search gave up with the optimum still far off.
  bool stalled() const { return idle_ >= kMostIdle; }

  const Gaussian& posterior() const { return state_.q; }
  const Matrix& precision() const { return state_.precision; }
  const Vector& nuisance() const { return state_.nuisance; }

  // Over the coefficients and then nuisance(). The first two above hold for a given nuisance().
  Gaussian joint_posterior() const;

 private:
  static constexpr int kMostIdle = 5;

  struct State {
    Gaussian q;
    Matrix precision;  // of the best full covariance, whatever the family
    Variance noise;
    Vector nuisance;
    Matrix derivatives;
    Matrix own_derivatives;
    double objective;
  };

  // The objective near the state, as a function of nuisance() with the coefficients following it.
  struct Profile {
    Matrix following;  // the change in the coefficients for a unit change in each
    Vector gradient;
    Matrix inverse_root;  // of the Hessian
  };

  State evaluate(const Vector& mean, Matrix precision, const InverseRoot& inverse,
                 const Vector& nuisance) const;
  Profile profile(const InverseRoot& inverse) const;

  Matrix wanted_precision() const;
  Vector gradient() const;
  double shortfall() const;

  Model model_;
  const Family* family_;
  const Runtime& runtime_;
  State state_;
  double step_ = 1;
  double last_shortfall_ = std::numeric_limits<double>::infinity();
  int idle_ = 0;  // false endings in a row that came no closer
};

}  // namespace qb::regression
