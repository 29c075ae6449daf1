#include "math/truncated_normal.h"

#include <algorithm>

#include "math/normal_tail.h"

namespace qb {
namespace {

struct Moments {
  template <Index W>
  QB_INLINE static void run(const Normals& normals, const TruncatedMoments& out,
                            const TailPolynomial& polynomial) {
    using Vec = typename Simd<W>::Vec;
    for (Index k = 0; k < normals.count; k += W) {
      const Vec sd = *Simd<W>::at(normals.sd + k);
      const Vec x = -*Simd<W>::at(normals.centre + k) / sd;
      const NormalTail<W> tail(&x, polynomial);
      *Simd<W>::at(out.mean + k) = sd * tail.excess;
      *Simd<W>::at(out.variance + k) = sd * sd * tail.variance;
      Vec log_width = sd * kRootTwoPi / tail.scaled_inverse;
      Elementary<W>::log(&log_width);
      *Simd<W>::at(out.entropy + k) =
          log_width + 0.5 + 0.5 * x * (x < Vec{} ? tail.hazard : tail.excess);
    }
  }
};

// Solves for the standard normal's value, measured from max(x, 0) so that nothing cancels.
struct Quantiles {
  template <Index W>
  struct Problem {
    typename Simd<W>::Vec x, odds, step;
  };

  // Right of 0 the cumulative hazard is nearly quadratic. Left of it, the normal quantile is
  // Abramowitz and Stegun's 26.2.23.
  template <Index W>
  QB_INLINE static void guess(Problem<W>& problem, const TailPolynomial& polynomial) {
    using Vec = typename Simd<W>::Vec;
    const Vec zero = {};
    const Vec x = problem.x;
    const NormalTail<W> tail(&x, polynomial);
    const Vec above = (1.0 - tail.smaller) * problem.odds;
    const Vec below = tail.smaller + (1.0 - tail.smaller) * (1.0 - problem.odds);
    Vec level = x < zero ? (above < below ? above : below) : problem.odds;
    Elementary<W>::log(&level);
    Vec root = x < zero ? -2.0 * level : tail.hazard * (tail.hazard - 2.0 * level * tail.excess);
    Elementary<W>::sqrt(&root);
    const Vec size = root - (2.515517 + root * (0.802853 + root * 0.010328)) /
                                (1.0 + root * (1.432788 + root * (0.189269 + root * 0.001308)));
    problem.step = x < zero ? (above < below ? size : -size) : -2.0 * level / (tail.hazard + root);
    problem.odds /= tail.scaled_inverse;
  }

  // One step of Halley's method on the cumulative hazard.
  template <Index W>
  QB_INLINE static void refine(Problem<W>& problem, const TailPolynomial& polynomial) {
    using Vec = typename Simd<W>::Vec;
    const Vec zero = {};
    const Vec origin = problem.x > zero ? problem.x : zero;
    const Vec beyond = problem.step > zero ? problem.step : zero;
    const Vec present = origin + problem.step;
    const NormalTail<W> tail(&present, polynomial);
    Vec error = tail.scaled_inverse * problem.odds;
    Elementary<W>::log(&error);
    error += beyond * (origin + 0.5 * beyond);
    problem.step -= error / (tail.hazard - 0.5 * error * tail.excess);
  }

  template <Index W>
  QB_INLINE static void run(const Normals& normals, double* values,
                            const TailPolynomial& polynomial) {
    using Vec = typename Simd<W>::Vec;
    // Each stage runs over a batch, so that the processor overlaps independent vectors.
    constexpr Index kBatch = 8;
    Problem<W> batch[kBatch];
    for (Index first = 0; first < normals.count; first += kBatch * W) {
      const Index count = std::min(kBatch, (normals.count - first) / W);
      const Vec* sd = Simd<W>::at(normals.sd + first);
      Vec* value = Simd<W>::at(values + first);
      for (Index k = 0; k < count; ++k) {
        batch[k].x = -Simd<W>::at(normals.centre + first)[k] / sd[k];
        batch[k].odds = value[k];
        guess<W>(batch[k], polynomial);
      }
      for (int stage = 0; stage < 2; ++stage) {
        for (Index k = 0; k < count; ++k) refine<W>(batch[k], polynomial);
      }
      for (Index k = 0; k < count; ++k) {
        const Vec excess = batch[k].x < Vec{} ? batch[k].step - batch[k].x : batch[k].step;
        value[k] = excess > Vec{} ? sd[k] * excess : Vec{};
      }
    }
  }
};

}  // namespace

void truncated_moments(const Normals& normals, const TruncatedMoments& out, Isa isa) {
  dispatch<Moments>(isa, normals, out, tail_polynomial());
}

void truncated_quantiles(const Normals& normals, double* values, Isa isa) {
  dispatch<Quantiles>(isa, normals, values, tail_polynomial());
}

}  // namespace qb
