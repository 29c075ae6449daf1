// Bounds on the scores of many cells at once, from products in floats.
//
// A cell's mean is its lines' offsets plus their factors' lengths times a cosine. Only the cosine
// is found in floats, so its error bounds the score's at any scale. A normal quantile needs a
// second such product, for the variance. And no cosine exceeds 1: with the columns in order of
// promise, most tiles of them can be passed over.
#pragma once

#include "math/cosines.h"
#include "models/recommend.h"
#include "models/recommend_leaders.h"

namespace qb {

class Screen {
 public:
  // `ranking` is by the mean, or else the factors have a covariance.
  Screen(const Factors& factors, const Ranking& ranking, const Runtime& runtime);

  // Multiply-adds for a cell.
  Index work() const { return columns_.means.dimensions() + columns_.squares.dimensions(); }

  // Offers each row's `leaders` all the columns that may be among its best.
  void search(Range rows, const Exclusions& exclusions, std::vector<Leaders>& leaders) const;

 private:
  // The scores' terms for some rows, or some columns.
  struct Lines {
    Directions means;
    Directions squares;
    Table facts;  // a row for each `Fact`, with a place for each line
  };

  // Bounds on a tile of columns, in the units of the scores.
  struct Ceiling {
    double base = kNoScore;
    double length = 0;
    double spread = 0;
    double least_scale = std::numeric_limits<double>::infinity();
    double most_scale = 0;
  };

  struct Sift;
  class Batch;

  Lines room_for(Index count, Index panel) const;
  void lay_out(int axis, Index line, Index place, Lines& lines, std::vector<double>& terms) const;
  void lay_out_tile(Index tile);
  Range places_of(Index tile) const;
  void raise_ceiling(Index place, Ceiling& ceiling) const;
  double highest_score(const Table& rows, Index i, const Ceiling& ceiling) const;

  const Factors& factors_;
  const Ranking& ranking_;
  Isa isa_;
  std::vector<Index> order_;   // the column at each place
  std::vector<Index> places_;  // of each column; one past the last for those that are ruled out
  Lines columns_;
  std::vector<Ceiling> ceilings_;
};

}  // namespace qb
