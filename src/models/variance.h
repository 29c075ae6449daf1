// The conjugate update of a variance, shared by noise levels and Gaussian priors.
#pragma once

#include <cmath>

#include "inference/archive.h"
#include "math/take.h"

namespace qb {

// Density proportional to x^(-shape - 1) exp(-rate / x).
struct InverseGamma {
  double shape;
  double rate;
};

class Variance {
 public:
  Variance(const InverseGamma& prior, double start)
      : prior_(prior), posterior_(prior), precision_(1 / start) {}

  static Variance known(double value) {
    Variance variance({0, 0}, value);
    variance.known_ = true;
    return variance;
  }

  // Conditions on `count` centred Gaussian values. Takes the mean precision, or draws one.
  void update(double count, double squares, const Take& take) {
    posterior_ = {prior_.shape + count / 2, prior_.rate + squares / 2};
    if (!known_) precision_ = take.gamma(posterior_.shape) / posterior_.rate;
  }

  double precision() const { return precision_; }
  double sd() const { return 1 / std::sqrt(precision_); }
  bool is_known() const { return known_; }
  const InverseGamma& prior() const { return prior_; }
  const InverseGamma& posterior() const { return posterior_; }

  // Minus the expected log density of those values, less their log(2 pi) / 2, plus this
  // variance's KL from its prior. It holds just after update().
  double objective() const {
    if (known_) return posterior_.rate * precision_ - posterior_.shape * std::log(precision_);
    return posterior_.shape * std::log(posterior_.rate) - std::lgamma(posterior_.shape) -
           prior_.shape * std::log(prior_.rate) + std::lgamma(prior_.shape);
  }

  void archive(Archive& archive) {
    archive("shape", posterior_.shape)("rate", posterior_.rate)("precision", precision_);
  }

 private:
  InverseGamma prior_;
  InverseGamma posterior_;
  double precision_;
  bool known_ = false;
};

}  // namespace qb
