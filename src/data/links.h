// How the observed cells link the rows and the columns.
#pragma once

#include "data/cells.h"

namespace qb {

// A link between two groups is thick if it meets `share` or `lines`.
struct ThickLink {
  Index unknowns;  // of one line. A thick link has cells in at least as many rows and columns.
  double share;    // its cells are this share of those within the smaller group
  Index lines;     // it has the cells of this many typical lines, in as many rows and columns
};

// Splits the lines into groups that too few cells join for the map between them to be well known.
// Returns a group for each row and then for each column: from 1, or 0 for a line with too few cells
// to be sure of anything.
std::vector<std::int32_t> link_groups(const CellList& cells, Index rows, Index cols,
                                      ThickLink thick, const Runtime& runtime);

// For each line of `axis`, the sum of its cells' weights and of their weighted values, in turn. A
// cell takes the weight of its line on the other axis.
void weighted_sums(const CellList& cells, int axis, const double* weights, double* sums);

// The places, from 1, of about a `share` of the cells, and of one at least. A cell's row and column
// alone decide if it is among them.
std::vector<std::int32_t> sampled_places(const CellList& cells, double share);

}  // namespace qb
