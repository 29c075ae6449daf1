// The losses with a corner or a step, which rules are learnt from. A class is -1 or 1.
#include "likelihoods/formula.h"
#include "math/normal_tail.h"

namespace qb {
namespace {

template <Index W>
struct Normal {
  typename Simd<W>::Vec mean, variance;
};

// A normal variable, which the losses with a corner are functions of.
template <Index W>
struct Corner {
  using Vec = typename Simd<W>::Vec;

  QB_INLINE Corner(const Normal<W>& normal, const TailPolynomial& polynomial) {
    const Vec gap = normal.mean;
    sd = normal.variance + 1e-24;
    Elementary<W>::sqrt(&sd);
    const Vec score = gap / sd;
    const NormalTail<W> tail(&score, polynomial);
    positive = gap < Vec{} ? tail.smaller : 1.0 - tail.smaller;
    density = tail.density / sd;
    ramp = gap * positive + sd * tail.density;
  }

  Vec sd;
  Vec positive;  // the chance that it is positive
  Vec density;   // at 0
  Vec ramp;      // the mean of its positive part
};

struct ZeroOne {
  explicit ZeroOne(const Parameters& /*given*/) {}

  const TailPolynomial& polynomial = tail_polynomial();

  template <Index W>
  QB_INLINE void at(Lanes<W>& x) const {
    const Corner<W> wrong({-x.y * x.mean, x.variance}, polynomial);
    x.value = wrong.positive;
    x.slope = -x.y * wrong.density;
    x.curvature = x.y * x.mean * wrong.density / (wrong.sd * wrong.sd);
  }
};

struct Hinge {
  explicit Hinge(const Parameters& /*given*/) {}

  const TailPolynomial& polynomial = tail_polynomial();

  template <Index W>
  QB_INLINE void at(Lanes<W>& x) const {
    const Corner<W> shortfall({1.0 - x.y * x.mean, x.variance}, polynomial);
    x.value = shortfall.ramp;
    x.slope = -x.y * shortfall.positive;
    x.curvature = shortfall.density;
  }
};

struct Quantile {
  explicit Quantile(const Parameters& given) : level(given.number("level")) {}

  double level;
  const TailPolynomial& polynomial = tail_polynomial();

  template <Index W>
  QB_INLINE void at(Lanes<W>& x) const {
    const Corner<W> excess({x.mean - x.y, x.variance}, polynomial);
    x.value = excess.ramp - level * (x.mean - x.y);
    x.slope = excess.positive - level;
    x.curvature = excess.density;
  }
};

[[maybe_unused]] const bool kZeroOne = Registry<Likelihood>::add<ClosedForm<ZeroOne>>("zero_one");
[[maybe_unused]] const bool kHinge = Registry<Likelihood>::add<ClosedForm<Hinge>>("hinge");
[[maybe_unused]] const bool kQuantile = Registry<Likelihood>::add<ClosedForm<Quantile>>("quantile");

}  // namespace
}  // namespace qb
