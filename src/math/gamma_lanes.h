// The gamma function's logarithm and its derivative for a vector of x > 0, to about 1e-9.
#pragma once

#include "math/elementary.h"

namespace qb {

// Both move x up by six steps, where the asymptotic series hold.
template <Index W>
class GammaLanes {
 public:
  using Vec = typename Simd<W>::Vec;

  QB_INLINE explicit GammaLanes(const Vec* x) : moved_(*x + 6.0) {
    const Vec t = *x * (*x + 5.0);
    product_ = t * (t + 4.0) * (t + 6.0);
    reciprocals_ = (2.0 * *x + 5.0) * (t * (3.0 * t + 20.0) + 24.0) / product_;
  }

  // exp(digamma(x)), the geometric mean of a gamma variable with rate 1.
  QB_INLINE void geometric_mean(Vec* out) const {
    const Vec centre = moved_ - 0.5;
    const Vec t = 1.0 / (centre * centre);
    *out = -reciprocals_;
    Elementary<W>::exp(out);
    *out *= centre * (1.0 + t * (1.0 / 24 - t * (37.0 / 5760 - t * (10313.0 / 2903040))));
  }

  QB_INLINE void logs(Vec* log_gamma, Vec* digamma) const {
    Vec log_moved = moved_;
    Vec log_product = product_;
    Elementary<W>::log(&log_moved);
    Elementary<W>::log(&log_product);
    const Vec inverse = 1.0 / moved_;
    const Vec t = inverse * inverse;
    *log_gamma = (moved_ - 0.5) * log_moved - moved_ + 0.91893853320467274 - log_product +
                 inverse * (1.0 / 12 - t * (1.0 / 360 - t * (1.0 / 1260 - t * (1.0 / 1680))));
    *digamma = log_moved - 0.5 * inverse - reciprocals_ -
               t * (1.0 / 12 - t * (1.0 / 120 - t * (1.0 / 252 - t * (1.0 / 240))));
  }

 private:
  Vec moved_;
  Vec product_{};      // of the six steps
  Vec reciprocals_{};  // their sum
};

}  // namespace qb
