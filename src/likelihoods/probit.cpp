// A proportion of successes, with the probit link.
#include "likelihoods/formula.h"
#include "math/normal_tail.h"

namespace qb {
namespace {

struct ProbitFormula {
  const TailPolynomial& polynomial = tail_polynomial();

  template <Index W>
  QB_INLINE void at(Lanes<W>& x) const {
    using Vec = typename Simd<W>::Vec;
    x.value = x.slope = x.curvature = Vec{};
    QB_UNROLL for (int failure = 0; failure < 2; ++failure) {
      const double sign = failure ? 1 : -1;
      const Vec share = failure ? 1.0 - x.y : x.y;
      const Vec edge = sign * x.mean;
      const NormalTail<W> tail(&edge, polynomial);
      Vec surprise = tail.scaled_inverse;
      Elementary<W>::log(&surprise);
      x.value += share * (surprise + (edge > Vec{} ? 0.5 * edge * edge : Vec{}));
      x.slope += share * sign * tail.hazard;
      x.curvature += share * tail.hazard * tail.excess;
    }
  }
};

class Probit : public Likelihood {
 public:
  explicit Probit(const Parameters& /*given*/) {}

 private:
  void expect(Terms& terms, Isa isa) const override {
    average_formula(ProbitFormula{}, 1, terms, isa);
  }
};

[[maybe_unused]] const bool kProbit = Registry<Likelihood>::add<Probit>("probit");

}  // namespace
}  // namespace qb
