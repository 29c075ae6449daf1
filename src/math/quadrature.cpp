#include "math/quadrature.h"

#include "math/linear.h"

namespace qb {
namespace {

// Golub and Welsch (1969), for a symmetric distribution with the given three-term recurrence.
template <class Recurrence>
Rule symmetric_rule(Index size, const Recurrence& coefficient) {
  Matrix jacobi = Matrix::Zero(size, size);
  for (Index k = 1; k < size; ++k) {
    jacobi(k, k - 1) = jacobi(k - 1, k) = coefficient(static_cast<double>(k));
  }
  const Spectrum spectrum = symmetric_spectrum(jacobi);
  Rule rule;
  for (Index k = 0; k < size; ++k) {
    rule.nodes.push_back(spectrum.values[k]);
    rule.weights.push_back(spectrum.vectors(0, k) * spectrum.vectors(0, k));
  }
  return rule;
}

// The trapezoid rule out to 7, which converges geometrically for smooth integrands.
Rule even_rule(Index size) {
  Rule rule;
  double total = 0;
  for (Index k = 0; k < size; ++k) {
    const double node = 14 * (static_cast<double>(k) + 0.5) / static_cast<double>(size) - 7;
    rule.nodes.push_back(node);
    total += rule.weights.emplace_back(std::exp(-node * node / 2));
  }
  for (double& weight : rule.weights) weight /= total;
  return rule;
}

struct NormalRules {
  std::vector<double> widest;  // the largest sd that each rule serves to about 1e-8
  std::vector<Rule> rules;
};

NormalRules make_normal_rules() {
  const auto hermite = [](Index size) {
    return symmetric_rule(size, [](double k) { return std::sqrt(k); });
  };
  NormalRules all{{0.15, 0.45, 0.7}, {hermite(4), hermite(8), hermite(12)}};
  for (Index size = 20; size < 5000; size += size / 16 * 4) {
    all.widest.push_back(static_cast<double>(size) / 17);
    all.rules.push_back(even_rule(size));
  }
  return all;
}

}  // namespace

Rule legendre_rule(Index size) {
  Rule rule = symmetric_rule(size, [](double k) { return k / std::sqrt(4 * k * k - 1); });
  for (double& node : rule.nodes) node = (node + 1) / 2;
  return rule;
}

const Rule& normal_rule(double sd) {
  static const NormalRules all = make_normal_rules();
  return all
      .rules[std::lower_bound(all.widest.begin(), all.widest.end() - 1, sd) - all.widest.begin()];
}

}  // namespace qb
