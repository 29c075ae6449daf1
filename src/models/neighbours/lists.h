// Each row's best columns, by low rank plus neighbours. R/posterior-neighbours.R has the model.
#pragma once

#include "models/neighbours/graph.h"
#include "models/recommend.h"

namespace qb::neighbours {

// The graph's columns are the first of the column slots. A row is *warm* if it has clicks.
struct Scores {
  Graph graph;
  std::vector<double> hops;           // the weight of each
  std::array<MatrixView, 2> factors;  // a column for each slot
  const double* kept;   // of each component, between warm lines: the hops hold the rest
  const double* lifts;  // of the hops, for each of the graph's columns
  const double* sizes;  // of each row, and the `bases` of the columns, which it multiplies
  const double* bases;
  std::array<const double*, 2> doubts;  // a cell's variance over its square is the sum of its two
  const double* repeats;                // added at each of the queries' own columns; or null
  const double* fashions;  // of each column, or null; they multiply the scores of `current` rows
  const double* current;
};

struct Candidates {
  const std::int32_t* slots;  // from 1
  const double* deviates;     // each is ranked so many standard deviations from its mean
  Index size;
  Index listed;
};

// Each has `listed` places for each query. A place of 0 means that no candidate was left.
struct Lists {
  double* places;
  double* scores;
  double* means;
};

void best_lists(const Scores& scores, const Queries& queries, const Candidates& candidates,
                const Exclusions& exclusions, const Lists& out, const Runtime& runtime);

}  // namespace qb::neighbours
