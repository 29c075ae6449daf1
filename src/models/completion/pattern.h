// Covariates made from which cells are observed: what a person chose to rate says much about them.
#pragma once

#include <array>

#include "data/cells.h"
#include "math/linear.h"

namespace qb::completion {

// For each side, the leading singular vectors of the degree-normalised 0/1 matrix, scaled so that
// their sum over a line's cells gives that line's own. They have no columns if `only_if_structured`
// and the pattern looks random.
std::array<Table, 2> pattern_loadings(const Cells& cells, bool only_if_structured,
                                      const Runtime& runtime);

// For each row: the direction of the other side's loadings summed over its cells, then its log
// count.
Table pattern_features(const SparseView& cells, const Table& other_loadings,
                       const Runtime& runtime);

}  // namespace qb::completion
