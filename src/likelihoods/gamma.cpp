// Positive values with a log link, whose variance is mean^2 / shape. It learns log(shape).
#include "likelihoods/likelihood.h"
#include "math/special.h"

namespace qb {
namespace {

class Gamma : public Likelihood {
 public:
  explicit Gamma(const Parameters& /*given*/) {}

  Index unknowns() const override { return 1; }

 private:
  void expect(Terms& terms, Isa /*isa*/) const override {
    const double log_shape = terms.nuisance()[0];
    const double shape = std::exp(log_shape);
    const double constant = log_gamma(shape) + shape * (1 - log_shape);
    const double constant_slope = digamma(shape) - log_shape;
    for (Index i = 0; i < terms.count(); ++i) {
      const double log_y = std::log(terms.response()[i]);
      // The mean of y / exp(eta), less 1.
      const double excess = std::expm1(log_y - terms.mean()[i] + terms.variance()[i] / 2);
      const double misfit = excess + terms.mean()[i] - log_y;
      terms.value()[i] = shape * misfit + constant + log_y;
      terms.slope()[i] = -shape * excess;
      terms.curvature()[i] = shape * (1 + excess);
      if (terms.weight()[i] > 0)
        terms.nuisance_slope()[0] += terms.weight()[i] * shape * (misfit + constant_slope);
    }
  }
};

[[maybe_unused]] const bool kGamma = Registry<Likelihood>::add<Gamma>("gamma");

}  // namespace
}  // namespace qb
