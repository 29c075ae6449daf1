#include "models/nmf/prior.h"

#include <algorithm>

#include "math/normal_tail.h"

namespace qb::nmf {
namespace {

// The log of the integral of f as EntryLaw writes it.
double log_mass(const EntryLaw& law) {
  if (law.kind == EntryLaw::Kind::exponential) return 0;
  if (law.kind == EntryLaw::Kind::heavy_tail) return -std::log(law.tail - 1);
  return law.location * law.location +
         std::log(kRootTwoPi / std::sqrt(8.0) * std::erfc(-law.location));
}

// Multiplies the density by h, and returns the log of h's constant factor.
double include(const ScaleLaw& law, ScaleDensity& density) {
  if (law.kind == ScaleLaw::Kind::uniform) {
    density.highest = std::log(law.upper);
    density.lowest = std::min(density.lowest, density.highest - 1);
    return -density.highest;
  }
  const bool inverse = law.kind == ScaleLaw::Kind::inverse_gamma;
  density.power += (inverse ? -law.shape : law.shape) - 1;
  (inverse ? density.inverse : density.linear) += law.rate;
  return law.shape * std::log(law.rate) - std::lgamma(law.shape);
}

Penalty unit_penalty(const EntryLaw& law) {
  if (law.kind == EntryLaw::Kind::truncated_gaussian) return {-2 * law.location, 1};
  return {1, 0};
}

}  // namespace

Penalty Scale::penalty(const EntryLaw& law) const {
  const Penalty unit = unit_penalty(law);
  return {unit.linear * inverse_, unit.square * inverse_square_};
}

void Scale::set(double log_value) {
  inverse_ = std::exp(-log_value);
  inverse_square_ = inverse_ * inverse_;
}

void Scale::update(const Prior& prior, const EntrySums& entries, Take take, Stream& stream) {
  const Penalty unit = unit_penalty(prior.entries);
  ScaleDensity density{-entries.count, 0, 0, unit.linear * entries.sum,
                       unit.square * entries.squares};
  const double now = -std::log(inverse_);
  objective_ = entries.count * log_mass(prior.entries);
  if (fixed_) {
    objective_ -= density.log_at(now);
    return;
  }
  objective_ -= include(prior.scales, density);
  if (take == Take::mode) {
    const double mode = density.mode();
    set(mode);
    objective_ -= density.log_at(mode);
    return;
  }
  density.power += 1;  // the Jacobian of the logarithm
  if (take == Take::draw) {
    set(density.move(std::clamp(now, density.lowest, density.highest), stream));
    return;
  }
  const ScaleMoments moments = density.moments();
  inverse_ = moments.inverse;
  inverse_square_ = moments.inverse_square;
  objective_ -= moments.log_mass;
}

}  // namespace qb::nmf
