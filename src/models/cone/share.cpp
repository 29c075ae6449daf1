#include "models/cone/share.h"

#include "math/truncated_normal.h"

namespace qb::cone {
namespace {

// Log odds past which the lesser chance is too small to matter.
constexpr double kCertainOdds = 40;

double log_one_plus_exp(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

}  // namespace

// A truncated normal's entropy gives its mass, however far into the tail it is cut.
Tilted::Tilted(const Vector& centres, const Vector& variances, const SharePrior& prior, Isa isa) {
  const Index count = centres.size();
  const Index padded = (count + kMaxLanes - 1) / kMaxLanes * kMaxLanes;
  const double rate = std::exp(-prior.log_mean);
  Vector pulled = Vector::Zero(padded);
  Vector sds = Vector::Ones(padded);
  Vector entropies(padded);
  for (Index i = 0; i < count; ++i) {
    pulled[i] = centres[i] - rate * variances[i];
    sds[i] = std::sqrt(variances[i]);
  }
  zero.resize(count);
  mean.resize(padded);
  variance.resize(padded);
  truncated_moments({padded, pulled.data(), sds.data()},
                    {mean.data(), variance.data(), entropies.data()}, isa);
  log_evidence_ = -static_cast<double>(count) * log_one_plus_exp(prior.zero_log_odds);
  for (Index i = 0; i < count; ++i) {
    const double gap = mean[i] - centres[i];
    const double slab = entropies[i] - prior.log_mean - rate * mean[i] -
                        (gap * gap + variance[i]) / (2 * variances[i]);
    const double spike = prior.zero_log_odds - centres[i] * centres[i] / (2 * variances[i]);
    const double apart = std::abs(spike - slab);
    const double lesser = apart < kCertainOdds ? std::exp(-apart) : 0;
    zero[i] = (spike > slab ? 1 : lesser) / (1 + lesser);
    log_evidence_ += std::max(spike, slab) + std::log((1 + lesser) / sds[i]);
    variance[i] = (1 - zero[i]) * (variance[i] + zero[i] * mean[i] * mean[i]);
    mean[i] *= 1 - zero[i];
  }
}

}  // namespace qb::cone
