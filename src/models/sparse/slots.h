// The sampler of linear and additive models. A model is a row of slots, each empty or holding one
// variable. Redrawing a slot given the others is birth, death, swap and change of smoothness in one
// exact move. Each sweep looks only at a random shortlist, so its cost hardly grows with the
// design.
#pragma once

#include "models/sparse/scan.h"
#include "models/sparse/walkers.h"

namespace qb::sparse {

// A variable in the model, with the number of its columns that are in use. An empty slot has none.
struct Occupant {
  Index variable = 0;
  Index terms = 0;
};

class Slots : public Walker {
 public:
  Slots(const Problem& problem, const Products& products);

  Draw sweep(const SweepKey& key) override;
  Vector survey(const Runtime& runtime) override;
  void steer(const Vector& promise) override;

 private:
  std::vector<Index> shortlisted(Stream& stream) const;
  std::vector<Occupant> occupants() const;

  const Problem& problem_;
  const Products& products_;
  Response response_;
  std::vector<Occupant> kept_;
  std::vector<Occupant> slots_;
  Vector chances_;
};

}  // namespace qb::sparse
