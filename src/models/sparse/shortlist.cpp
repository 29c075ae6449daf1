#include "models/sparse/shortlist.h"

#include <map>

namespace qb::sparse {

Shortlist::Shortlist(const Problem& problem, const Products& products,
                     const std::vector<Index>& variables, const Vector& chances)
    : entries_(variables.size()) {
  std::map<Index, std::vector<Index>> by_width;
  for (Index k = 0; k < static_cast<Index>(variables.size()); ++k) {
    by_width[problem.variables[variables[k]].width].push_back(k);
  }
  Index places = 0;
  Index pairs = 0;
  for (const auto& [width, listed] : by_width) {
    const Index lanes = (static_cast<Index>(listed.size()) + kMaxLanes - 1) / kMaxLanes * kMaxLanes;
    bands_.push_back({width, lanes, places, pairs});
    places += width * lanes;
    pairs += packed_size(width) * lanes;
  }
  columns_.resize(places);
  owners_.resize(places);
  within_.resize(pairs);
  bias_.setConstant(places, kBarred);
  for (const Band& band : bands_) {
    const std::vector<Index>& listed = by_width[band.width];
    const auto count = static_cast<Index>(listed.size());
    Vector graded(band.width);
    for (Index t = 0; t < band.width; ++t) graded[t] = log_terms_prior(t + 1, band.width);
    // Spare lanes repeat the last variable, and stay barred.
    for (Index lane = 0; lane < band.lanes; ++lane) {
      const Index owner = listed[std::min(lane, count - 1)];
      const Index v = variables[owner];
      const Variable& variable = problem.variables[v];
      const double boost = -std::log(chances[v]);
      if (lane < count) entries_[owner] = {v, band.first_place + lane, band.lanes, band.width};
      for (Index t = 0; t < band.width; ++t) {
        const Index place = band.first_place + t * band.lanes + lane;
        columns_[place] = variable.first + t;
        owners_[place] = owner;
        if (lane < count && variable.graded) bias_[place] = boost + graded[t];
        if (lane < count && !variable.graded && t + 1 == band.width) bias_[place] = boost;
      }
      for (Index k = 0; k < packed_size(band.width); ++k) {
        within_[band.first_pair + k * band.lanes + lane] = products.within(v)[k];
      }
    }
  }
}

const Entry& Shortlist::entry_of(Index variable) const {
  return *std::lower_bound(entries_.begin(), entries_.end(), variable,
                           [](const Entry& entry, Index v) { return entry.variable < v; });
}

}  // namespace qb::sparse
