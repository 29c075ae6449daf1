#include "models/nmf/prior.h"

#include <algorithm>

namespace qb::nmf {

Penalty Scale::penalty(const EntryLaw& law) const {
  const Penalty unit = law.penalty();
  return {unit.linear * inverse_, unit.square * inverse_square_};
}

void Scale::set(double log_value) {
  log_ = log_value;
  inverse_ = std::exp(-log_value);
  inverse_square_ = inverse_ * inverse_;
}

void Scale::update(const Prior& prior, const EntrySums& entries, const Take& take) {
  const Penalty unit = prior.entries->penalty();
  ScaleDensity density{-entries.count, 0, 0, unit.linear * entries.sum,
                       unit.square * entries.squares};
  const double now = -std::log(inverse_);
  objective_ = entries.count * prior.entries->log_mass();
  if (fixed_) {
    objective_ -= density.log_at(now);
    return;
  }
  if (take.is_mode()) density.lowest = std::max(density.lowest, std::log(least_mode_));
  objective_ -= prior.scales->include(density);
  if (take.is_mode()) {
    const double mode = density.mode();
    set(mode);
    objective_ -= density.log_at(mode);
    return;
  }
  density.power += 1;  // the Jacobian of the logarithm
  if (take.is_draw()) {
    set(density.move(std::clamp(now, density.lowest, density.highest), take.stream()));
    return;
  }
  const ScaleMoments moments = density.moments();
  inverse_ = moments.inverse;
  inverse_square_ = moments.inverse_square;
  log_ = moments.log;
  objective_ -= moments.log_mass;
}

}  // namespace qb::nmf
