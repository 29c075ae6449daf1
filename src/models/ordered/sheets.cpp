#include "models/ordered/sheets.h"

namespace qb::ordered {
namespace {

// How far a search goes on each side: so many next places, then so many ever farther apart, and so
// many seasons.
struct Reach {
  Index next;
  Index farther;
  Index seasons;
};

constexpr Reach kAlongOneAxis{8, 9, 5};
constexpr Reach kAlongOwnFibre{4, 3, 2};
constexpr Reach kAcrossFibres{7, 3, 3};

// Visits places among the `range` of sorted `positions`, each with the steps that led to it.
template <class Visit>
void visit_near(const std::int32_t* positions, Range range, double at, const Axis& axis,
                Reach reach, const Visit& visit) {
  const auto first_from = [&](double from) {
    return std::lower_bound(positions + range.begin, positions + range.end, from) - positions;
  };
  const auto offer = [&](Index place, Index steps) {
    if (place >= range.begin && place < range.end) visit(place, steps);
  };
  if (range.size() <= 0) return;
  const Index right = first_from(at);
  for (Index k = 0, gap = 0; k < reach.next + reach.farther && gap < range.size(); ++k) {
    offer(right - 1 - gap, k);
    offer(right + gap, k);
    gap += k + 1 < reach.next ? 1 : (gap + 2) / 3;
  }
  // A forecast compares its own season with that of the last value.
  const double edge = std::clamp<double>(at, positions[range.begin], positions[range.end - 1]);
  for (const double period : axis.periods) {
    if (period == 0 || reach.seasons == 0) continue;
    const double same_season = at - period * std::trunc((at - edge) / period);
    for (Index k = -reach.seasons; k <= reach.seasons; ++k) {
      const double shift = static_cast<double>(k) * period;
      if (std::abs(same_season + shift - edge) > axis.span) continue;
      const Index place = first_from(same_season + shift - 0.5);
      offer(place, reach.next);
      if (std::abs(k) > 2) continue;
      offer(place - 1, reach.next);
      offer(edge == at ? place + 1 : first_from(edge + shift - 0.5), reach.next);
    }
  }
}

}  // namespace

Sheets::Sheets(std::vector<Site> sites) : sites_(std::move(sites)) {
  for (const Site& site : sites_) {
    if (sheets_.empty() || site.sheet != sheets_.back() || site.at[1] != across_.back()) {
      sheets_.push_back(site.sheet);
      across_.push_back(site.at[1]);
      starts_.push_back(static_cast<std::int32_t>(along_.size()));
    }
    along_.push_back(site.at[0]);
  }
  starts_.push_back(static_cast<std::int32_t>(along_.size()));
}

void Sheets::add_candidates(const Site& target, Index before, const Axes& axes,
                            std::vector<std::int32_t>& out) const {
  const auto [first, last] = std::equal_range(sheets_.begin(), sheets_.end(), target.sheet);
  const Index open = std::lower_bound(starts_.begin(), starts_.end(), before) - starts_.begin();
  const Range fibres{first - sheets_.begin(), std::min(last - sheets_.begin(), open)};
  const auto add = [&](Index place, Index) { out.push_back(static_cast<std::int32_t>(place)); };
  const auto search = [&](Index fibre, Index steps) {
    Reach reach{steps < 2 ? 2 : 1, 0, 0};
    if (across_[fibre] == target.at[1]) reach = axes[1].span == 0 ? kAlongOneAxis : kAlongOwnFibre;
    const Range cells{starts_[fibre], std::min<Index>(starts_[fibre + 1], before)};
    visit_near(along_.data(), cells, target.at[0], axes[0], reach, add);
  };
  visit_near(across_.data(), fibres, target.at[1], axes[1], kAcrossFibres, search);
}

}  // namespace qb::ordered
