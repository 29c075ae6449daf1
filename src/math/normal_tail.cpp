#include "math/normal_tail.h"

namespace qb {
namespace {

using Long = long double;

Long fraction_rest(Long a) {
  if (a < 1) {
    const Long hazard =
        std::sqrt(2 / std::acos(-1.0L)) * std::exp(-a * a / 2) / std::erfc(a / std::sqrt(2.0L));
    return 1 / (hazard - a) - a;
  }
  Long rest = 0;
  for (int k = 1000; k >= 2; --k) rest = k / (a + rest);
  return rest;
}

// Interpolates at Chebyshev's nodes, then expands each Chebyshev polynomial in powers.
TailPolynomial fit_tail_polynomial() {
  using Powers = std::array<Long, kTailTerms>;
  Powers angles{};
  Powers values{};
  for (int node = 0; node < kTailTerms; ++node) {
    angles[node] = std::acos(-1.0L) * (node + 0.5L) / kTailTerms;
    const Long shifted = 2 * kTailPivot / (1 - std::cos(angles[node]));
    values[node] = fraction_rest(shifted - kTailPivot) * shifted;
  }
  TailPolynomial sum{};
  Powers previous{0, 1};
  Powers current{1};
  for (int degree = 0; degree < kTailTerms; ++degree) {
    Long weight = 0;
    for (int node = 0; node < kTailTerms; ++node) {
      weight += values[node] * std::cos(degree * angles[node]) * (degree == 0 ? 1 : 2) / kTailTerms;
    }
    for (int k = 0; k < kTailTerms; ++k) {
      sum[k] += static_cast<double>(weight * current[k]);
      previous[k] = (k > 0 ? 2 * current[k - 1] : 0) - previous[k];
    }
    std::swap(previous, current);
  }
  return sum;
}

}  // namespace

const TailPolynomial& tail_polynomial() {
  static const TailPolynomial polynomial = fit_tail_polynomial();
  return polynomial;
}

}  // namespace qb
