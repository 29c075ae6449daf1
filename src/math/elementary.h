// exp, log and sqrt of a vector, in place, to within a few roundings.
#pragma once

#include <cmath>

#include "math/simd.h"

namespace qb {

template <Index W>
struct Elementary {
  using Vec = typename Simd<W>::Vec;
  using Bits = typename Simd<W>::Bits;

  // Arguments are clamped to [-708, 708], so the result is never 0 or infinite.
  QB_INLINE static void exp(Vec* values) {
    const Vec limit = Vec{} + 708.0;
    const Vec x = *values < -limit ? -limit : (*values > limit ? limit : *values);
    const Vec shifted = x * 1.4426950408889634 + kRounder;
    const Vec twos = shifted - kRounder;
    const Vec rest = (x - twos * kLog2High) - twos * kLog2Low;
    Vec sum = Vec{} + inverse_factorial(12);
    QB_UNROLL for (int k = 11; k >= 0; --k) sum = sum * rest + inverse_factorial(k);
    *values = reinterpret_cast<Vec>(reinterpret_cast<Bits>(sum) +
                                    (reinterpret_cast<Bits>(shifted) << 52));
  }

  // For positive normal numbers: x = 2^k m with m near 1, and log m = 2 atanh((m - 1) / (m + 1)).
  QB_INLINE static void log(Vec* values) {
    const Vec x = *values;
    const Bits root_half = reinterpret_cast<Bits>(Vec{} + 0.7071067811865476);
    const Bits one = reinterpret_cast<Bits>(Vec{} + 1.0);
    const Bits exponent = (reinterpret_cast<Bits>(x) + (one - root_half)) >> 52;
    const Vec mantissa = reinterpret_cast<Vec>(reinterpret_cast<Bits>(x) - (exponent << 52) + one);
    const Vec twos = reinterpret_cast<Vec>(exponent + reinterpret_cast<Bits>(Vec{} + kRounder)) -
                     (kRounder + 1023);
    const Vec ratio = (mantissa - 1.0) / (mantissa + 1.0);
    const Vec square = ratio * ratio;
    Vec sum = Vec{} + 2.0 / 19;
    QB_UNROLL for (int k = 17; k >= 1; k -= 2) sum = sum * square + 2.0 / k;
    *values = twos * 0.6931471805599453 + sum * ratio;
  }

  QB_INLINE static void sqrt(Vec* values) {
    QB_UNROLL for (Index w = 0; w < W; ++w)(*values)[w] = std::sqrt((*values)[w]);
  }

 private:
  // Adding it rounds to an integer, which then stands in the low bits.
  static constexpr double kRounder = 0x1.8p52;
  static constexpr double kLog2High = 0x1.62e42feep-1;
  static constexpr double kLog2Low = 0x1.a39ef35793c76p-33;

  QB_INLINE static constexpr double inverse_factorial(int k) {
    constexpr double kValues[] = {1.0,
                                  1.0,
                                  1.0 / 2,
                                  1.0 / 6,
                                  1.0 / 24,
                                  1.0 / 120,
                                  1.0 / 720,
                                  1.0 / 5040,
                                  1.0 / 40320,
                                  1.0 / 362880,
                                  1.0 / 3628800,
                                  1.0 / 39916800,
                                  1.0 / 479001600};
    return kValues[k];
  }
};

}  // namespace qb
