// For one side, the prior chance that an entry of each component is exactly 0. A prior with no such
// chance lifts every true zero a little, and the other entries fall to make up for it.
#pragma once

#include "models/nmf/side.h"

namespace qb::nmf {

class Zeros {
 public:
  // With no shares, no entry is 0.
  Zeros() = default;
  Zeros(Vector shares, bool fixed) : shares_(std::move(shares)), fixed_(fixed) {}

  // Each share has a uniform prior. Components before `first` are known.
  void update(const Side& side, Index first, const Take& take);

  // Minus the expected log chance that the side's zeros fall where they do.
  double objective(const Side& side, Index first) const;

  void keep(const std::vector<Index>& kept);

  bool any() const { return shares_.size() > 0; }
  const Vector& shares() const { return shares_; }
  double log_odds_against(Index l) const { return std::log((1 - shares_[l]) / shares_[l]); }

  void archive(Archive& archive) { archive("shares", shares_)("fixed", fixed_); }

 private:
  Vector shares_;
  bool fixed_ = false;
};

// For each component of a variational side, about the share of its entries that the data allow to
// be 0.
Vector shares_near_zero(const Side& side);

}  // namespace qb::nmf
