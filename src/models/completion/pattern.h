// Covariates made from which cells are observed: what a person chose to rate says much about them.
#pragma once

#include <array>

#include "data/cells.h"
#include "math/linear.h"

namespace qb::completion {

enum class PatternUse { never, always, if_structured };

// For each side, the leading singular vectors of the degree-normalised 0/1 matrix, scaled so that
// their sum over a line's cells gives that line's own. They have no columns if it is not used.
std::array<Table, 2> pattern_loadings(const Cells& cells, PatternUse use, int passes,
                                      const Runtime& runtime);

// For each line: the direction of the other side's loadings summed over its cells and its log
// count, if there are loadings; then its `supplied` covariates.
Table line_features(const Cells& cells, int axis, const Table& other_loadings,
                    const MatrixView& supplied, const Runtime& runtime);

}  // namespace qb::completion
