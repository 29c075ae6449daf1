#include "models/nmf/zeros.h"

#include <algorithm>

namespace qb::nmf {
namespace {

// Keeps the odds finite.
constexpr double kLeastShare = 1e-6;

// A half-normal's mean is 1.3 standard deviations, and a true zero's is under 2 nine times in ten.
constexpr double kNearZero = 2;

// An entry that the data say little of is that uncertain too. A zero is also small for its
// component.
constexpr double kSmallEntry = 0.2;

double bounded_share(double share) { return std::clamp(share, kLeastShare, 1 - kLeastShare); }

}  // namespace

void Zeros::update(const Side& side, Index first, const Take& take) {
  for (Index l = first; l < shares_.size() && !fixed_; ++l) {
    const double prior = take.is_draw() ? 1 : 0;
    const double others = side.sums[l].count;
    const double zeros = take.gamma(static_cast<double>(side.size()) - others + prior);
    shares_[l] = bounded_share(zeros / (zeros + take.gamma(others + prior)));
  }
}

double Zeros::objective(const Side& side, Index first) const {
  double total = 0;
  for (Index l = first; l < shares_.size(); ++l) {
    total -= static_cast<double>(side.size()) * std::log(shares_[l]) +
             side.sums[l].count * log_odds_against(l);
  }
  return total;
}

void Zeros::keep(const std::vector<Index>& kept) {
  if (!any()) return;
  Vector survivors(static_cast<Index>(kept.size()));
  for (Index l = 0; l < survivors.size(); ++l) survivors[l] = shares_[kept[l]];
  shares_ = survivors;
}

Vector shares_near_zero(const Side& side) {
  Vector counts = Vector::Zero(side.rank());
  for (Index i = 0; i < side.size(); ++i) {
    for (Index l = 0; l < side.rank(); ++l) {
      const double mean_square = side.gram(l, l) / static_cast<double>(side.size());
      const double most = std::min(kNearZero * std::sqrt(side.variances(i, l)),
                                   kSmallEntry * std::sqrt(mean_square));
      counts[l] += side.means(i, l) < most ? 1 : 0;
    }
  }
  return (counts / static_cast<double>(side.size())).unaryExpr(&bounded_share);
}

}  // namespace qb::nmf
