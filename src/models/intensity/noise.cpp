#include "models/intensity/noise.h"

#include <algorithm>

#include "math/gamma_lanes.h"
#include "math/special.h"

namespace qb::intensity {
namespace {

// Sizes from 0.01, which is nearly all zeros, to a million, which is Poisson for any usual count.
constexpr double kLeastQuadratic = 1e-6;
constexpr double kMostQuadratic = 100;

struct Weigh {
  template <Index W>
  QB_INLINE static void run(const Noise& given, const CellRun& cells, bool whitened) {
    using S = Simd<W>;
    const Noise noise = given;
    const CellRun run = cells;
    for (Index e = 0; e < run.count; e += W) {
      typename S::Vec ratio =
          *S::at(run.values + e) / (*S::at(run.geometric + e) + Noise::kLeastMean);
      if (!noise.is_poisson()) {
        typename S::Vec weight =
            1.0 / (noise.linear + noise.quadratic * (*S::at(run.means + e) + Noise::kLeastMean));
        if (whitened) Elementary<W>::sqrt(&weight);
        *S::at(run.means + e) = weight;
        ratio *= weight;
      }
      *S::at(run.geometric + e) = ratio;
    }
  }
};

template <Index W>
struct CellLanes {
  using Vec = typename Simd<W>::Vec;
  Vec y, geometric, mean;
  Vec loss{}, slope{}, curvature{};

  QB_INLINE void poisson() {
    loss = geometric;
    Elementary<W>::log(&loss);
    loss *= -y;
  }

  QB_INLINE void exponential() {
    Vec log_mean = mean;
    Vec log_gap = mean / geometric;
    Elementary<W>::log(&log_mean);
    Elementary<W>::log(&log_gap);
    loss = log_mean + y / mean * (1.0 + log_gap);
  }

  // It leaves out the terms in the size alone.
  QB_INLINE void negative_binomial(double size, bool beyond_zeros) {
    const Vec weight = size / (size + mean);
    const Vec trials = y + size;
    Vec log_odds = mean / size;
    Vec log_weight = weight;
    Vec log_gap = mean / geometric;
    Vec log_gamma;
    Vec digamma;
    Elementary<W>::log(&log_odds);
    Elementary<W>::log(&log_weight);
    Elementary<W>::log(&log_gap);
    GammaLanes<W>(&trials).logs(&log_gamma, &digamma);
    loss = weight * y * log_gap - y * log_odds - trials * log_weight - log_gamma;
    slope = digamma + log_weight + (mean - y - y * log_gap * (1.0 - weight)) / (size + mean);
    curvature = 0.5 * (mean * weight) * (mean * weight);
    if (!beyond_zeros) return;
    loss += size * log_weight;
    slope -= log_weight + mean / (size + mean);
    curvature = Vec{};
  }
};

struct Measure {
  template <Index W>
  QB_INLINE static Misfit run(const Noise& noise, const CellRun& run, bool beyond_zeros) {
    using S = Simd<W>;
    typename S::Vec loss{}, slope{}, curvature{}, pearson{}, nonzeros{}, lanes{};
    QB_UNROLL for (Index w = 0; w < W; ++w) lanes[w] = static_cast<double>(w);
    for (Index e = 0; e < run.count; e += W) {
      CellLanes<W> x{*S::at(run.values + e), *S::at(run.geometric + e) + Noise::kLeastMean, {}};
      if (noise.is_poisson()) {
        x.poisson();
      } else {
        x.mean = *S::at(run.means + e) + Noise::kLeastMean;
        noise.linear == 0 ? x.exponential()
                          : x.negative_binomial(1 / noise.quadratic, beyond_zeros);
      }
      const auto inside = lanes < static_cast<double>(run.count - e);
      loss += inside ? x.loss : typename S::Vec{};
      slope += inside ? x.slope : typename S::Vec{};
      curvature += inside ? x.curvature : typename S::Vec{};
      const auto counted = inside & (x.y > 0);
      pearson +=
          counted ? (x.y - x.geometric) * (x.y - x.geometric) / x.geometric : typename S::Vec{};
      nonzeros += counted ? typename S::Vec{} + 1.0 : typename S::Vec{};
    }
    return {S::sum(&loss), S::sum(&slope), S::sum(&curvature), S::sum(&pearson), S::sum(&nonzeros)};
  }
};

}  // namespace

void Noise::weigh(const CellRun& run, bool whitened, Isa isa) const {
  dispatch<Weigh>(isa, *this, run, whitened);
}

Misfit Noise::misfit(const CellRun& run, bool beyond_zeros, Isa isa) const {
  Misfit total = dispatch<Measure>(isa, *this, run, beyond_zeros);
  if (is_poisson() || linear == 0) return total;
  const double size = 1 / quadratic;
  const auto count = static_cast<double>(run.count);
  total.loss += count * log_gamma(size);
  total.slope = size * size * (total.slope - count * digamma(size));
  return total;
}

void Noise::learn(const Misfit& misfit) {
  if (!learnt || !(misfit.curvature > 0)) return;
  const double scored = quadratic - misfit.slope / misfit.curvature;
  quadratic =
      std::clamp(std::clamp(scored, quadratic / 4, quadratic * 4), kLeastQuadratic, kMostQuadratic);
}

}  // namespace qb::intensity
