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

}  // namespace

Rule legendre_rule(Index size) {
  Rule rule = symmetric_rule(size, [](double k) { return k / std::sqrt(4 * k * k - 1); });
  for (double& node : rule.nodes) node = (node + 1) / 2;
  return rule;
}

}  // namespace qb
