// The Gaussian with unit variance, less its constant. The models own the noise level.
#include "likelihoods/formula.h"

namespace qb {
namespace {

struct Squared {
  explicit Squared(const Parameters& /*given*/) {}

  template <Index W>
  QB_INLINE void at(Lanes<W>& x) const {
    x.slope = x.mean - x.y;
    x.value = (x.slope * x.slope + x.variance) * 0.5;
    x.curvature = typename Simd<W>::Vec{} + 1.0;
  }
};

class SquaredLoss : public ClosedForm<Squared> {
 public:
  using ClosedForm::ClosedForm;

  void tilt(std::vector<Tilt>& tilts, const Vector& /*nuisance*/, Isa /*isa*/) const override {
    for (Tilt& one : tilts) {
      const double error = one.response - one.mean;
      one.variance = 1 / (1 + one.power * one.sd * one.sd);
      one.shift = one.variance * one.power * one.sd * error;
      one.log_mass = (std::log(one.variance) - one.variance * one.power * error * error) / 2;
    }
  }
};

[[maybe_unused]] const bool kGaussian = Registry<Likelihood>::add<SquaredLoss>("gaussian");

}  // namespace
}  // namespace qb
