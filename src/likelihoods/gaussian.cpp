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

[[maybe_unused]] const bool kGaussian = Registry<Likelihood>::add<ClosedForm<Squared>>("gaussian");

}  // namespace
}  // namespace qb
