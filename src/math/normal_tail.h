// The standard normal beyond x, for a vector of x, accurate however far out x is.
#pragma once

#include <array>

#include "math/elementary.h"

namespace qb {

constexpr double kRootTwoPi = 2.5066282746310002;

// The hazard at a >= 0 is a + 1 / (a + e), where e is the rest of Laplace's continued fraction.
// e (a + kTailPivot) is this polynomial in (a - kTailPivot) / (a + kTailPivot), lowest power first.
constexpr double kTailPivot = 5;
constexpr int kTailTerms = 22;
using TailPolynomial = std::array<double, kTailTerms>;
const TailPolynomial& tail_polynomial();

template <Index W>
struct NormalTail {
  using Vec = typename Simd<W>::Vec;

  QB_INLINE NormalTail(const Vec* edge, const TailPolynomial& polynomial) {
    const Vec x = *edge;
    const Vec zero = {};
    const Vec a = x < zero ? -x : x;
    const Vec shrink = 1.0 / (a + kTailPivot);
    const Vec t = (a - kTailPivot) * shrink;
    // Even and odd powers apart, which halves the chain of dependent steps.
    Vec even = {};
    Vec odd = {};
    QB_UNROLL for (int k = kTailTerms - 2; k >= 0; k -= 2) {
      even = even * (t * t) + polynomial[k];
      odd = odd * (t * t) + polynomial[k + 1];
    }
    const Vec rest = (even + odd * t) * shrink;
    const Vec far_excess = 1.0 / (a + rest);
    density = a * a * -0.5;
    Elementary<W>::exp(&density);
    density = a < zero + 37.0 ? density * (1 / kRootTwoPi) : zero;
    smaller = density / (a + far_excess);
    const Vec inverse_mass = 1.0 / (1.0 - smaller);
    hazard = x < zero ? density * inverse_mass : a + far_excess;
    excess = x < zero ? hazard + a : far_excess;
    variance = x < zero ? 1.0 - hazard * excess : excess * (rest - excess);
    scaled_inverse = x < zero ? inverse_mass : hazard * kRootTwoPi;
  }

  Vec density;
  Vec smaller;         // the mass of the smaller of the two tails that x divides
  Vec hazard;          // the density at x over the mass beyond x
  Vec excess;          // E(z - x | z > x)
  Vec variance;        // Var(z | z > x)
  Vec scaled_inverse;  // exp(-max(x, 0)^2 / 2) over the mass beyond x, which never overflows
};

}  // namespace qb
