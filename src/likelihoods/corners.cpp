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

// Each loss is two lines that meet, or end, at a knot.
struct Lines {
  struct Line {
    double height;  // at the knot
    double slope;
  };

  double knot;
  Line below;
  Line above;
};

// On each side of the knot the tilted law is a truncated normal. A side to each lane.
void tilt_by_lines(const Lines& lines, const TailPolynomial& polynomial, Tilt& tilt) {
  using Vec = Simd<2>::Vec;
  const Vec side = {-1, 1};
  const Vec knot = side * ((lines.knot - tilt.mean) / tilt.sd);
  const Vec pull = Vec{-lines.below.slope, lines.above.slope} * (tilt.power * tilt.sd);
  const Vec edge = knot + pull;
  const NormalTail<2> tail(&edge, polynomial);
  Vec surprise = tail.scaled_inverse;
  Elementary<2>::log(&surprise);
  const Vec log_mass = (edge < Vec{} ? pull * (knot + 0.5 * pull) : -0.5 * knot * knot) - surprise -
                       tilt.power * Vec{lines.below.height, lines.above.height};
  const Vec mean = side * (edge < Vec{} ? tail.hazard - pull : knot + tail.excess);
  const int larger = log_mass[1] > log_mass[0] ? 1 : 0;
  const int smaller = 1 - larger;
  const double odds = std::exp(log_mass[smaller] - log_mass[larger]);
  const double share = odds / (1 + odds);
  const double gap = mean[smaller] - mean[larger];
  tilt.log_mass = log_mass[larger] + std::log1p(odds);
  tilt.shift = mean[larger] + share * gap;
  tilt.variance =
      (1 - share) * (tail.variance[larger] + share * gap * gap) + share * tail.variance[smaller];
}

template <class Formula>
class Cornered : public Likelihood {
 public:
  explicit Cornered(const Parameters& given) : formula_(given) {}

  void tilt(std::vector<Tilt>& tilts, const Vector& /*nuisance*/, Isa /*isa*/) const override {
    for (Tilt& one : tilts) tilt_by_lines(formula_.lines(one.response), formula_.polynomial, one);
  }

 private:
  void expect(Terms& terms, Isa isa) const override { apply_formula(formula_, terms, isa); }

  void at_points(Terms& terms, Isa isa) const override {
    apply_formula(AtPoint{formula_}, terms, isa);
  }

  struct AtPoint {
    const Formula& formula;

    template <Index W>
    QB_INLINE void at(Lanes<W>& x) const {
      formula.at_point(x);
    }
  };

  Formula formula_;
};

struct ZeroOne {
  explicit ZeroOne(const Parameters& /*given*/) {}

  const TailPolynomial& polynomial = tail_polynomial();

  static Lines lines(double y) { return {0, {(1 + y) / 2, 0}, {(1 - y) / 2, 0}}; }

  template <Index W>
  QB_INLINE void at_point(Lanes<W>& x) const {
    const typename Simd<W>::Vec zero = {};
    x.value = x.mean == zero ? zero + 0.5 : (x.y * x.mean < zero ? zero + 1.0 : zero);
  }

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

  static Lines lines(double y) { return {y, {0, -(1 + y) / 2}, {0, (1 - y) / 2}}; }

  template <Index W>
  QB_INLINE void at_point(Lanes<W>& x) const {
    const typename Simd<W>::Vec zero = {};
    x.value = x.y * x.mean < zero + 1.0 ? 1.0 - x.y * x.mean : zero;
  }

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

  Lines lines(double y) const { return {y, {0, -level}, {0, 1 - level}}; }

  template <Index W>
  QB_INLINE void at_point(Lanes<W>& x) const {
    const typename Simd<W>::Vec zero = {};
    x.value = (x.mean - x.y) * (x.mean < x.y ? zero - level : zero + (1 - level));
  }

  template <Index W>
  QB_INLINE void at(Lanes<W>& x) const {
    const Corner<W> excess({x.mean - x.y, x.variance}, polynomial);
    x.value = excess.ramp - level * (x.mean - x.y);
    x.slope = excess.positive - level;
    x.curvature = excess.density;
  }
};

[[maybe_unused]] const bool kZeroOne = Registry<Likelihood>::add<Cornered<ZeroOne>>("zero_one");
[[maybe_unused]] const bool kHinge = Registry<Likelihood>::add<Cornered<Hinge>>("hinge");
[[maybe_unused]] const bool kQuantile = Registry<Likelihood>::add<Cornered<Quantile>>("quantile");

}  // namespace
}  // namespace qb
