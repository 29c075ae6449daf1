#include "models/tensor/fibres.h"

#include <limits>

#include "math/gather.h"
#include "models/tensor/slices.h"

namespace qb::tensor {
namespace {

// The end of a fibre is a branch that cannot be predicted, which costs as much as several cells.
constexpr Index kLeastMeanCells = 8;

// How many gaps to list: no more than floats can add up. A fibre that repeats a cell is not the
// whole mode less its gaps.
std::int32_t listed_gaps(const std::int32_t* last, Range fibre, Index length) {
  const std::int32_t* end = last + fibre.end;
  const bool listed = length - fibre.size() < std::min(fibre.size(), kFloatRun) &&
                      length <= std::numeric_limits<std::uint16_t>::max() &&
                      std::adjacent_find(last + fibre.begin, end) == end;
  return listed ? static_cast<std::int32_t>(length - fibre.size()) : Fibre::kUnlisted;
}

void list_gaps(const std::int32_t* last, Range fibre, Index length, Buffer<std::uint16_t>& gaps) {
  for (Index k = 0, e = fibre.begin; k < length; ++k) {
    if (e < fibre.end && last[e] == k) {
      ++e;
    } else {
      gaps.push_back(static_cast<std::uint16_t>(k));
    }
  }
}

}  // namespace

Fibres find_fibres(const Slices& cells, Index length) {
  const std::int32_t* last = cells.others.back().data();
  const Index most = static_cast<Index>(cells.value.size()) / kLeastMeanCells;
  Fibres fibres;
  for (Index i = 0; i < cells.size(); ++i) {
    fibres.start.push_back(static_cast<std::int64_t>(fibres.all.size()));
    fibres.gap_start.push_back(static_cast<std::int64_t>(fibres.gaps.size()));
    for (Range rest = cells.cells_of(i); rest.size() > 0;) {
      if (static_cast<Index>(fibres.all.size()) == most) return {};
      const Range fibre = cells.first_fibre(rest);
      const std::int32_t gaps = listed_gaps(last, fibre, length);
      fibres.all.push_back(
          {cells.others[0][fibre.begin], static_cast<std::int32_t>(fibre.size()), gaps});
      if (gaps > 0) list_gaps(last, fibre, length, fibres.gaps);
      rest.begin = fibre.end;
    }
  }
  fibres.start.push_back(static_cast<std::int64_t>(fibres.all.size()));
  fibres.all.shrink_to_fit();
  fibres.gaps.shrink_to_fit();
  return fibres;
}

}  // namespace qb::tensor
