// A likelihood, or any other loss, of a linear predictor that is normal. Each is one file here.
#pragma once

#include <vector>

#include "math/linear.h"
#include "runtime/registry.h"

namespace qb {

// For a run of observations: what a likelihood is given, and what it gives.
class Terms {
 public:
  // Every weight starts at 1. `nuisance` has the likelihood's learnt parameters, each on a scale
  // where it may take any value.
  Terms(Index count, const Vector& nuisance) : table_(7, count), nuisance_(nuisance) {
    std::fill_n(weight(), count, 1.0);
  }

  Index count() const { return table_.cols(); }
  Index padded_count() const { return table_.stride(); }

  double* response() { return table_.row(0); }
  double* mean() { return table_.row(1); }
  double* variance() { return table_.row(2); }
  double* weight() { return table_.row(3); }
  Vector& nuisance() { return nuisance_; }

  // The expected loss, and its first two derivatives in the mean. These ignore the weights.
  double* value() { return table_.row(4); }
  double* slope() { return table_.row(5); }
  double* curvature() { return table_.row(6); }

  // The gradient in `nuisance` of the weighted sum of the values.
  Vector& nuisance_slope() { return nuisance_slope_; }

 private:
  Table table_;
  Vector nuisance_;
  Vector nuisance_slope_;
};

// One observation in expectation propagation. Its tilted law is a normal law of its predictor, the
// cavity, times exp(-power * loss).
struct Tilt {
  double response;
  double power;
  double mean;  // of the cavity
  double sd;
  double guessed_mean;  // of the tilted law
  double guessed_sd;

  // What a likelihood finds of it. The moments are of the predictor as the cavity standardises it.
  double log_mass = 0;
  double shift = 0;
  double variance = 1;
};

class Likelihood {
 public:
  // Which function of the predictor's mean and variance is wanted.
  enum class Form {
    expected,  // minus the log density, averaged over the predictor
    site,      // the same, or a bound on it, with a positive curvature: a Gaussian site
    point,     // the loss at the mean, for terms with no variance; it may skip the derivatives
  };

  virtual ~Likelihood() = default;

  // The number of learnt parameters.
  virtual Index unknowns() const { return 0; }

  // Does its site lie above the loss everywhere? If not, a sweep can overshoot.
  virtual bool site_is_bound() const { return false; }

  // Is the mean the exponential of the predictor? Newton's step from far below then lands far
  // above. Only factor models ask, so a likelihood that they never use need not say.
  virtual bool has_log_link() const { return false; }

  void evaluate(Form form, Terms& terms, Isa isa) const;

  // After evaluate(): how `nuisance` moves what it gave. Returns the Hessian in `nuisance`, and
  // makes row k of `crossed` the derivative of each slope in nuisance[k].
  Matrix differentiate(Form form, Terms& terms, Table& crossed, Isa isa) const;

  // For predictors with no variance: draws a latent variable for each observation, given which
  // its likelihood to the power alpha * weight is Gaussian. Sets the slope and the curvature of
  // that Gaussian's loss, for each unit of the power.
  virtual void augment(Terms& terms, double alpha, Stream& stream) const;

  // By quadrature about each guess, unless the likelihood has a closed form.
  virtual void tilt(std::vector<Tilt>& tilts, const Vector& nuisance, Isa isa) const;

 private:
  // How much faster the loss bends than the logistic.
  virtual double sharpness(const Vector& /*nuisance*/) const { return 1; }

  // Each finds nuisance_slope() at zero.
  virtual void expect(Terms& terms, Isa isa) const = 0;
  virtual void bound(Terms& terms, Isa isa) const { expect(terms, isa); }
  virtual void at_points(Terms& terms, Isa isa) const { expect(terms, isa); }
};

}  // namespace qb
