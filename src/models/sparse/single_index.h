// The sampler of y = link(x'theta) + noise, by reversible jump. The link, with the number of its
// terms, is integrated out. Only theta's direction matters, so its entries have standard normal
// priors and the index is scaled to variance 1.
#pragma once

#include "models/sparse/walkers.h"

namespace qb::sparse {

class SingleIndex : public Walker {
 public:
  explicit SingleIndex(const Problem& problem);

  Draw sweep(const SweepKey& key) override;
  Vector survey(const Runtime& runtime) override;
  void steer(const Vector& promise) override;

 private:
  struct Part {
    Index variable;
    Vector theta;
  };

  // The link's regression on an index.
  struct LinkFit {
    Vector index;
    double spread = 0;  // 0 with no variables, and then there is no link
    Matrix gram;
    Vector cross;
    Vector means;
    Vector log_shares;  // of the evidence, for each number of terms
    double log_evidence = 0;
  };

  LinkFit fit_link(Vector index);
  Vector contribution(const Part& part) const;
  bool holds(Index variable) const;
  Index free_parts() const { return static_cast<Index>(parts_.size()) - kept_; }
  Index propose_variable(Stream& stream) const;
  double log_birth_odds(const Part& part, Index size) const;

  // Moves to the index plus `change`, by the Metropolis rule.
  bool accept(const Vector& change, double log_odds, Stream& stream);

  void add(Stream& stream);
  void drop(Stream& stream);
  void exchange(Stream& stream);
  void nudge(Part& part, Stream& stream);
  void restart(Stream& stream);
  Draw draw_link(Stream& stream);

  const Problem& problem_;
  Response response_;
  std::vector<Part> parts_;  // the kept ones first
  Index kept_ = 0;
  Index most_terms_ = 0;
  LinkFit now_;
  Table terms_;
  Vector link_;
  Vector chances_;  // of proposing each variable
  std::vector<double> cumulative_;
};

}  // namespace qb::sparse
