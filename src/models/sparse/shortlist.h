// The variables that one sweep chooses among, laid out with a variable to each vector lane.
//
// A place is one column of one variable. Variables of one width form a band, which holds the first
// column of each, then the second of each, and so on. To pick a place is to pick its variable, up
// to that column.
#pragma once

#include "models/sparse/products.h"

namespace qb::sparse {

struct Band {
  Index width;
  Index lanes;        // a multiple of kMaxLanes
  Index first_place;  // of its columns
  Index first_pair;   // of its variables' packed products, laid out in the same way
};

struct Entry {
  Index variable;
  Index place;  // of its first column
  Index step;   // to its next
  Index width;
};

class Shortlist {
 public:
  // `variables` ascend. Each had the given chance of being listed, had it been out of the model.
  // Dividing its prior weight by that keeps the sampler exact.
  Shortlist(const Problem& problem, const Products& products, const std::vector<Index>& variables,
            const Vector& chances);

  Index places() const { return static_cast<Index>(columns_.size()); }
  const std::vector<Band>& bands() const { return bands_; }
  const std::vector<Entry>& entries() const { return entries_; }
  const std::vector<Index>& columns() const { return columns_; }
  const Vector& within() const { return within_; }

  // The log prior weight of each place.
  const Vector& bias() const { return bias_; }

  const Entry& entry_of(Index variable) const;
  const Entry& entry_at(Index place) const { return entries_[owners_[place]]; }

 private:
  std::vector<Band> bands_;
  std::vector<Entry> entries_;
  std::vector<Index> columns_;
  std::vector<Index> owners_;
  Vector within_;
  Vector bias_;
};

}  // namespace qb::sparse
