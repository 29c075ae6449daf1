// A formula for a response that was rounded: its density, averaged over all the values that round
// to the one recorded. That is the chance of the recorded value over the step between values, so it
// is bounded however small the noise is.
#pragma once

#include "likelihoods/formula.h"

namespace qb {

// Enough Gauss-Legendre nodes to average a density over a step to 1e-6, if its poles lie `reach`
// steps from the real line. The error falls as the power of the widest ellipse that avoids them.
inline const Rule& rounding_rule(double reach) {
  constexpr Index kMostNodes = 40;
  static const std::vector<Rule> rules = [] {
    std::vector<Rule> all;
    for (Index size = 1; size <= kMostNodes; ++size) all.push_back(legendre_rule(size));
    return all;
  }();
  const double size = std::log(1e6) / (2 * std::asinh(2 * reach));
  return rules[size < kMostNodes ? static_cast<std::size_t>(size) : kMostNodes - 1];
}

// For a formula whose loss rises with the distance between the response and the mean.
template <class Formula>
struct Rounded {
  Formula formula;
  double step;
  const Rule& rule;
  // A mixture of Gaussian bounds is a bound, whose curvature is the mean of theirs.
  bool bounds;

  template <Index W>
  QB_INLINE void at(Lanes<W>& x) const {
    using Vec = typename Simd<W>::Vec;
    // Densities are taken against the highest that a node could have, so none overflows.
    const Vec arm = Vec{} + step * (rule.nodes.front() - 0.5);
    const Vec error = x.mean - x.y;
    Lanes<W> best{x.y + (error < -arm ? -arm : (error > arm ? arm : error)), x.mean, x.variance};
    formula.at(best);
    Lanes<W> sum;
    Vec mass{}, squares{};
    for (std::size_t k = 0; k < rule.nodes.size(); ++k) {
      Lanes<W> node{x.y + step * (rule.nodes[k] - 0.5), x.mean, x.variance};
      formula.at(node);
      Vec weight = best.value - node.value;
      Elementary<W>::exp(&weight);
      weight *= rule.weights[k];
      sum.add(node, &weight);
      mass += weight;
      squares += weight * node.slope * node.slope;
    }
    const Vec inverse = 1.0 / mass;
    Elementary<W>::log(&mass);
    x.value = best.value - mass;
    x.slope = sum.slope * inverse;
    x.curvature = sum.curvature * inverse;
    if (!bounds) x.curvature -= squares * inverse - x.slope * x.slope;
    for (int k = 0; k < Lanes<W>::kMostNuisance; ++k)
      x.nuisance_slope[k] = sum.nuisance_slope[k] * inverse;
  }
};

}  // namespace qb
