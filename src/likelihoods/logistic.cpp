// A proportion of successes, with the logit link.
#include "likelihoods/logistic.h"

#include "likelihoods/formula.h"

namespace qb {
namespace {

struct Logit {
  template <Index W>
  QB_INLINE void at(Lanes<W>& x) const {
    using Vec = typename Simd<W>::Vec;
    const Vec zero = {};
    Vec odds = x.mean < zero ? x.mean : -x.mean;
    Elementary<W>::exp(&odds);
    Vec total = 1.0 + odds;
    const Vec likelier = 1.0 / total;
    Elementary<W>::log(&total);
    x.value = total + (x.mean < zero ? -x.y : 1.0 - x.y) * x.mean;
    x.slope = (x.mean < zero ? odds * likelier : likelier) - x.y;
    x.curvature = odds * likelier * likelier;
  }
};

class Logistic : public Likelihood {
 public:
  explicit Logistic(const Parameters& /*given*/) {}

 private:
  void expect(Terms& terms, Isa isa) const override { expect_logistic(terms, isa); }
};

[[maybe_unused]] const bool kLogistic = Registry<Likelihood>::add<Logistic>("logit");

}  // namespace

void expect_logistic(Terms& terms, Isa isa) { average_formula(Logit{}, 1, terms, isa); }

}  // namespace qb
