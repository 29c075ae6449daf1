// Runs a likelihood's formula on vectors of observations. A formula is a struct whose
// `at(Lanes<W>&)` reads the first three lanes and fills the rest.
#pragma once

#include <algorithm>

#include "likelihoods/likelihood.h"
#include "math/elementary.h"
#include "math/quadrature.h"

namespace qb {

template <Index W>
struct Lanes {
  using Vec = typename Simd<W>::Vec;
  static constexpr int kMostNuisance = 2;

  Vec y{}, mean{}, variance{};
  Vec value{}, slope{}, curvature{};
  Vec nuisance_slope[kMostNuisance]{};

  QB_INLINE void add(const Lanes& other, const Vec* weight) {
    value += *weight * other.value;
    slope += *weight * other.slope;
    curvature += *weight * other.curvature;
    QB_UNROLL for (int k = 0; k < kMostNuisance; ++k) nuisance_slope[k] +=
        *weight * other.nuisance_slope[k];
  }
};

namespace formula {

// An observation to each lane.
template <class Formula>
struct Directly {
  template <Index W>
  QB_INLINE static void run(Terms* terms, const Formula& formula) {
    using S = Simd<W>;
    for (Index i = 0; i < terms->padded_count(); i += W) {
      Lanes<W> x{*S::at(terms->response() + i), *S::at(terms->mean() + i),
                 *S::at(terms->variance() + i)};
      formula.at(x);
      *S::at(terms->value() + i) = x.value;
      *S::at(terms->slope() + i) = x.slope;
      *S::at(terms->curvature() + i) = x.curvature;
      for (Index k = 0; k < terms->nuisance_slope().size(); ++k) {
        const typename S::Vec weight = *S::at(terms->weight() + i);
        const typename S::Vec part = weight > 0 ? weight * x.nuisance_slope[k] : weight;
        terms->nuisance_slope()[k] += S::sum(&part);
      }
    }
  }
};

// A node to each lane.
template <class Formula>
struct ByQuadrature {
  template <Index W>
  QB_INLINE static void run(Terms* terms, const Formula& formula, double sharpness) {
    using S = Simd<W>;
    for (Index i = 0; i < terms->count(); ++i) {
      const double sd = std::sqrt(terms->variance()[i]);
      const Rule& rule = normal_rule(sd * sharpness);
      Lanes<W> sum;
      for (std::size_t node = 0; node < rule.nodes.size(); node += W) {
        Lanes<W> x{typename S::Vec{} + terms->response()[i],
                   terms->mean()[i] + sd * *S::at(&rule.nodes[node])};
        formula.at(x);
        const typename S::Vec weight = *S::at(&rule.weights[node]);
        sum.add(x, &weight);
      }
      terms->value()[i] = S::sum(&sum.value);
      terms->slope()[i] = S::sum(&sum.slope);
      terms->curvature()[i] = S::sum(&sum.curvature);
      for (Index k = 0; k < terms->nuisance_slope().size() && terms->weight()[i] > 0; ++k) {
        terms->nuisance_slope()[k] += terms->weight()[i] * S::sum(&sum.nuisance_slope[k]);
      }
    }
  }
};

// Gauss-Hermite with three nodes, as a formula of the mean and the variance.
template <class Formula>
struct ThreeNodes {
  const Formula& formula;

  template <Index W>
  QB_INLINE void at(Lanes<W>& sum) const {
    typename Simd<W>::Vec reach = 3.0 * sum.variance;
    Elementary<W>::sqrt(&reach);
    for (int node = -1; node <= 1; ++node) {
      Lanes<W> x{sum.y, sum.mean + static_cast<double>(node) * reach};
      formula.at(x);
      const typename Simd<W>::Vec weight = typename Simd<W>::Vec{} + (node == 0 ? 4.0 : 1.0) / 6;
      sum.add(x, &weight);
    }
  }
};

}  // namespace formula

// For a formula that takes the expectation itself.
template <class Formula>
void apply_formula(const Formula& formula, Terms& terms, Isa isa) {
  dispatch<formula::Directly<Formula>>(isa, &terms, formula);
}

// For one that ignores the variance. `sharpness` is how much faster it bends than the logistic.
template <class Formula>
void average_formula(const Formula& formula, double sharpness, Terms& terms, Isa isa) {
  // Up to this width three nodes are exact to 1e-10. Large data seldom need more.
  constexpr double kNarrow = 0.05;
  const double widest = *std::max_element(terms.variance(), terms.variance() + terms.count());
  if (widest == 0) return apply_formula(formula, terms, isa);
  if (std::sqrt(widest) * sharpness < kNarrow) {
    return apply_formula(formula::ThreeNodes<Formula>{formula}, terms, isa);
  }
  dispatch<formula::ByQuadrature<Formula>>(isa, &terms, formula, sharpness);
}

// A whole likelihood, for a formula that takes the expectation itself and learns nothing.
template <class Formula>
class ClosedForm : public Likelihood {
 public:
  explicit ClosedForm(const Parameters& given) : formula_(given) {}

 private:
  void expect(Terms& terms, Isa isa) const override { apply_formula(formula_, terms, isa); }

  Formula formula_;
};

}  // namespace qb
