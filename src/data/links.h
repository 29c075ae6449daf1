// How the observed cells link the rows and the columns.
#pragma once

#include "data/cells.h"

namespace qb {

// Splits the lines into groups that too few cells join for the cells between them to be known.
// `unknowns` is the number of parameters that a line has. Returns a group for each row and then for
// each column: from 1, or 0 for a line with too few cells to be sure of anything.
std::vector<std::int32_t> link_groups(const CellList& cells, Index rows, Index cols, Index unknowns,
                                      const Runtime& runtime);

// For each line of `axis`, the sum of its cells' weights and of their weighted values, in turn. A
// cell takes the weight of its line on the other axis.
void weighted_sums(const CellList& cells, int axis, const double* weights, double* sums);

}  // namespace qb
