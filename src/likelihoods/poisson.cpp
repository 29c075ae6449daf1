// Counts with a log link, less log(y!).
#include "likelihoods/formula.h"

namespace qb {
namespace {

struct Poisson {
  explicit Poisson(const Parameters& /*given*/) {}

  template <Index W>
  QB_INLINE void at(Lanes<W>& x) const {
    x.curvature = x.mean + 0.5 * x.variance;
    Elementary<W>::exp(&x.curvature);
    x.value = x.curvature - x.y * x.mean;
    x.slope = x.curvature - x.y;
  }
};

[[maybe_unused]] const bool kPoisson = Registry<Likelihood>::add<ClosedForm<Poisson>>("poisson");

}  // namespace
}  // namespace qb
