// The Gibbs sampler for counts, exact at any alpha. The size is that of its start.
//
// With N = ceiling(alpha y), M^(alpha y) is M^N times a gamma integral. So a cell's N is shared
// among the components as in the usual sampler, and a gamma draw adds to its exposure.
#pragma once

#include "inference/sample.h"
#include "models/intensity/output.h"

namespace qb::intensity {

class Gibbs : public Chain, public Archivable {
 public:
  // `start` must outlive the chain. Its priors are kept, unless the chain `learns` them.
  Gibbs(const Model& start, bool learns, const CellList& watched, const FactorArrays<double>& out)
      : start_(start), learns_(learns), values_(start.means()), watched_(watched), out_(out) {}

  void sweep(const SweepKey& key) override;

  // The mean cell, then each watched cell.
  Monitored monitored() const override;

  void keep(Index slot) override;
  void archive(Archive& archive) override;

 private:
  // The gamma prior of one component's entries on one side, for lines of size 1.
  struct Prior {
    double shape;
    double rate;
  };

  Prior draw_prior(int axis, Index k) const;
  void draw_side(int axis);

  // Adds a line's shares of its counts, and its exposures.
  void augment(int axis, Index i, Stream& stream, Vector& counts, Vector& exposures) const;

  const Model& start_;
  bool learns_;
  Values values_;
  std::array<std::vector<Prior>, 2> priors_;  // each sweep draws them afresh
  CellList watched_;
  FactorArrays<double> out_;
  SweepKey key_;
};

}  // namespace qb::intensity
