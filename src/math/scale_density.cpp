#include "math/scale_density.h"

#include <limits>

#include "math/bisect.h"
#include "math/quadrature.h"
#include "math/slice.h"

namespace qb {

double ScaleDensity::log_at(double t) const {
  if (t < lowest || t > highest) return -std::numeric_limits<double>::infinity();
  const double s = std::exp(t);
  return power * t - (linear + square * s) * s - (inverse + inverse_square / s) / s;
}

double ScaleDensity::mode() const {
  return bisect(lowest, highest, 44, [&](double t) {
    const double s = std::exp(t);
    return power - (linear + 2 * square * s) * s + (inverse + 2 * inverse_square / s) / s > 0;
  });
}

ScaleMoments ScaleDensity::moments() const {
  static const Rule rule = legendre_rule(32);
  const double peak = mode();
  const double top = log_at(peak);
  double sums[4] = {};
  for (const double limit : {lowest, highest}) {
    const double end = bisect(peak, limit, 36, [&](double t) { return log_at(t) > top - 40; });
    for (std::size_t k = 0; k < rule.nodes.size(); ++k) {
      const double t = peak + (end - peak) * rule.nodes[k];
      const double mass = std::abs(end - peak) * rule.weights[k] * std::exp(log_at(t) - top);
      sums[0] += mass;
      sums[1] += mass * std::exp(-t);
      sums[2] += mass * std::exp(-2 * t);
      sums[3] += mass * t;
    }
  }
  if (sums[0] == 0) return {std::exp(-peak), std::exp(-2 * peak), peak, top};
  return {sums[1] / sums[0], sums[2] / sums[0], sums[3] / sums[0], top + std::log(sums[0])};
}

double ScaleDensity::move(double t, Stream& stream) const {
  return slice_sample([&](double at) { return log_at(at); }, t, 1, stream);
}

}  // namespace qb
