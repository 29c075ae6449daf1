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
  for (const double period : axis.periods) {
    for (const Index side : {-1, 1}) {
      const Index edge = side < 0 ? right - 1 : right;
      if (period == 0 || edge < range.begin || edge >= range.end) continue;
      const double step = static_cast<double>(side) * period;
      const double skipped = std::max(std::ceil((positions[edge] - at) / step), 1.0);
      for (Index k = 0; k < reach.seasons; ++k) {
        const Index place = first_from(at + (skipped + static_cast<double>(k)) * step - 0.5);
        offer(place, reach.next);
        if (k >= 2) continue;
        // The change since the nearest value is compared with that of other seasons.
        offer(place - side, reach.next);
        offer(first_from(positions[edge] + static_cast<double>(k + 1) * step - 0.5), reach.next);
      }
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
