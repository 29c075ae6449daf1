// A proportion of successes, with the logit link.
#include "likelihoods/logistic.h"

#include "likelihoods/formula.h"
#include "math/polya_gamma.h"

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

// The logistic is within 6e-4 of a mixture of two normal laws (Monahan and Stefanski 1992), whose
// expectations have closed forms. That is several times faster than quadrature.
struct TwoProbits {
  template <Index W>
  QB_INLINE void at(Lanes<W>& x) const {
    // The most by which the mixture's loss falls short, so that this is a bound.
    constexpr double kShortfall = 1.6e-3;
    x.value = kShortfall - x.y * x.mean;
    x.slope = -x.y;
    add(x, 0.5644248, 0.7686215);
    add(x, 0.4355752, 0.4352412);
  }

  template <Index W>
  QB_INLINE static void add(Lanes<W>& x, double share, double steepness) {
    using Vec = typename Simd<W>::Vec;
    Vec sd = x.variance + 1 / (steepness * steepness);
    Elementary<W>::sqrt(&sd);
    const Vec reach = x.mean < Vec{} ? -x.mean : x.mean;
    // One division serves both the deviate and Abramowitz and Stegun's 26.2.17 for its tail.
    const Vec stretched = sd + 0.2316419 * reach;
    const Vec inverse = 1.0 / (sd * stretched);
    const Vec t = sd * sd * inverse;
    const Vec deviate = reach * stretched * inverse;
    Vec density = -0.5 * deviate * deviate;
    Elementary<W>::exp(&density);
    density *= share * 0.3989422804014327;
    const Vec tail =
        density * t *
        (0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (t * 1.330274429 - 1.821255978))));
    const Vec chance = x.mean < Vec{} ? tail : share - tail;
    x.value += x.mean * chance + sd * density;
    x.slope += chance;
    x.curvature += density * stretched * inverse;
  }
};

class Logistic : public Likelihood {
 public:
  explicit Logistic(const Parameters& /*given*/) {}

  // Each power must be a whole number.
  void augment(Terms& terms, double alpha, Stream& stream) const override {
    for (Index i = 0; i < terms.count(); ++i) {
      const Index power = std::lround(alpha * terms.weight()[i]);
      if (power == 0) continue;
      double total = 0;
      for (Index k = 0; k < power; ++k) total += polya_gamma(terms.mean()[i], stream);
      terms.curvature()[i] = total / static_cast<double>(power);
      terms.slope()[i] = terms.curvature()[i] * terms.mean()[i] + 0.5 - terms.response()[i];
    }
  }

 private:
  void expect(Terms& terms, Isa isa) const override { expect_logistic(terms, isa); }
  void bound(Terms& terms, Isa isa) const override { apply_formula(TwoProbits{}, terms, isa); }
};

[[maybe_unused]] const bool kLogistic = Registry<Likelihood>::add<Logistic>("logit");

}  // namespace

void expect_logistic(Terms& terms, Isa isa) { average_formula(Logit{}, 1, terms, isa); }

}  // namespace qb
