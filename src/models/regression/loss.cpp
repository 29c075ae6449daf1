#include "models/regression/loss.h"

#include <algorithm>

#include "math/normal_tail.h"
#include "math/quadrature.h"

namespace qb::regression {
namespace {

template <Index W>
struct Lanes {
  typename Simd<W>::Vec y, mean, variance, value, slope, curvature;
};

struct Context {
  double level;
  const TailPolynomial& polynomial;
};

struct Squared {
  template <Index W>
  QB_INLINE static void at(Lanes<W>& x, const Context& /*context*/) {
    x.slope = x.mean - x.y;
    x.value = (x.slope * x.slope + x.variance) * 0.5;
    x.curvature = typename Simd<W>::Vec{} + 1.0;
  }
};

struct Poisson {
  template <Index W>
  QB_INLINE static void at(Lanes<W>& x, const Context& /*context*/) {
    x.curvature = x.mean + 0.5 * x.variance;
    Elementary<W>::exp(&x.curvature);
    x.value = x.curvature - x.y * x.mean;
    x.slope = x.curvature - x.y;
  }
};

// This and the probit ignore the variance, and need quadrature.
struct Logit {
  template <Index W>
  QB_INLINE static void at(Lanes<W>& x, const Context& /*context*/) {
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

struct Probit {
  template <Index W>
  QB_INLINE static void at(Lanes<W>& x, const Context& context) {
    using Vec = typename Simd<W>::Vec;
    x.value = x.slope = x.curvature = Vec{};
    QB_UNROLL for (int failure = 0; failure < 2; ++failure) {
      const double sign = failure ? 1 : -1;
      const Vec share = failure ? 1.0 - x.y : x.y;
      const Vec edge = sign * x.mean;
      const NormalTail<W> tail(&edge, context.polynomial);
      Vec surprise = tail.rarity;
      Elementary<W>::log(&surprise);
      x.value += share * (surprise + (edge > Vec{} ? 0.5 * edge * edge : Vec{}));
      x.slope += share * sign * tail.hazard;
      x.curvature += share * tail.hazard * tail.excess;
    }
  }
};

template <Index W>
struct Normal {
  typename Simd<W>::Vec mean, variance;
};

// A normal variable, which the losses with a corner are functions of.
template <Index W>
struct Corner {
  using Vec = typename Simd<W>::Vec;

  QB_INLINE Corner(const Normal<W>& normal, const Context& context) {
    const Vec gap = normal.mean;
    sd = normal.variance + 1e-24;
    Elementary<W>::sqrt(&sd);
    const Vec score = gap / sd;
    const NormalTail<W> tail(&score, context.polynomial);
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
  template <Index W>
  QB_INLINE static void at(Lanes<W>& x, const Context& context) {
    const Corner<W> wrong({-x.y * x.mean, x.variance}, context);
    x.value = wrong.positive;
    x.slope = -x.y * wrong.density;
    x.curvature = x.y * x.mean * wrong.density / (wrong.sd * wrong.sd);
  }
};

struct Hinge {
  template <Index W>
  QB_INLINE static void at(Lanes<W>& x, const Context& context) {
    const Corner<W> shortfall({1.0 - x.y * x.mean, x.variance}, context);
    x.value = shortfall.ramp;
    x.slope = -x.y * shortfall.positive;
    x.curvature = shortfall.density;
  }
};

struct Quantile {
  template <Index W>
  QB_INLINE static void at(Lanes<W>& x, const Context& context) {
    const Corner<W> excess({x.mean - x.y, x.variance}, context);
    x.value = excess.ramp - context.level * (x.mean - x.y);
    x.slope = excess.positive - context.level;
    x.curvature = excess.density;
  }
};

// A row to each lane.
template <class Formula>
struct Directly {
  template <Index W>
  QB_INLINE static void run(Terms* terms, const Context& context) {
    for (Index k = 0; k < terms->padded_count(); k += W) {
      Lanes<W> x{*Simd<W>::at(terms->response() + k),
                 *Simd<W>::at(terms->mean() + k),
                 *Simd<W>::at(terms->variance() + k),
                 {},
                 {},
                 {}};
      Formula::at(x, context);
      *Simd<W>::at(terms->value() + k) = x.value;
      *Simd<W>::at(terms->slope() + k) = x.slope;
      *Simd<W>::at(terms->curvature() + k) = x.curvature;
    }
  }
};

// A node to each lane.
template <class Formula>
struct ByQuadrature {
  template <Index W>
  QB_INLINE static void run(Terms* terms, const Context& context) {
    using Vec = typename Simd<W>::Vec;
    for (Index k = 0; k < terms->count(); ++k) {
      const double sd = std::sqrt(terms->variance()[k]);
      const Rule& rule = normal_rule(sd);
      Lanes<W> sum{};
      for (std::size_t node = 0; node < rule.nodes.size(); node += W) {
        Lanes<W> x{Vec{} + terms->response()[k],
                   terms->mean()[k] + sd * *Simd<W>::at(&rule.nodes[node]),
                   {},
                   {},
                   {},
                   {}};
        Formula::at(x, context);
        const Vec weight = *Simd<W>::at(&rule.weights[node]);
        sum.value += weight * x.value;
        sum.slope += weight * x.slope;
        sum.curvature += weight * x.curvature;
      }
      terms->value()[k] = Simd<W>::sum(&sum.value);
      terms->slope()[k] = Simd<W>::sum(&sum.slope);
      terms->curvature()[k] = Simd<W>::sum(&sum.curvature);
    }
  }
};

}  // namespace

void evaluate(const Loss& loss, Terms& terms, bool certain, Isa isa) {
  const Context context{loss.level, tail_polynomial()};
  switch (loss.kind) {
    case Loss::Kind::gaussian:
      return dispatch<Directly<Squared>>(isa, &terms, context);
    case Loss::Kind::logit:
      return certain ? dispatch<Directly<Logit>>(isa, &terms, context)
                     : dispatch<ByQuadrature<Logit>>(isa, &terms, context);
    case Loss::Kind::probit:
      return certain ? dispatch<Directly<Probit>>(isa, &terms, context)
                     : dispatch<ByQuadrature<Probit>>(isa, &terms, context);
    case Loss::Kind::poisson:
      return dispatch<Directly<Poisson>>(isa, &terms, context);
    case Loss::Kind::zero_one:
      return dispatch<Directly<ZeroOne>>(isa, &terms, context);
    case Loss::Kind::hinge:
      return dispatch<Directly<Hinge>>(isa, &terms, context);
    case Loss::Kind::quantile:
      return dispatch<Directly<Quantile>>(isa, &terms, context);
  }
}

}  // namespace qb::regression
