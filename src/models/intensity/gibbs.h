// The Gibbs sampler for counts, exact at any alpha. The prior and the size are those of its start.
//
// With N = ceiling(alpha y), M^(alpha y) is M^N times a gamma integral. So a cell's N is shared
// among the components as in the usual sampler, and a gamma draw adds to its exposure.
#pragma once

#include "inference/sample.h"
#include "models/intensity/output.h"

namespace qb::intensity {

class Gibbs : public Chain, public Archivable {
 public:
  // `start` must outlive the chain.
  Gibbs(const Model& start, const CellList& watched, const FactorArrays<double>& out)
      : start_(start), values_(start.means()), watched_(watched), out_(out) {}

  void sweep(const SweepKey& key) override;

  // The mean cell, then each watched cell.
  Monitored monitored() const override;

  void keep(Index slot) override;
  void archive(Archive& archive) override;

 private:
  void draw_side(int axis);

  // Adds a line's shares of its counts, and its exposures.
  void augment(int axis, Index i, Stream& stream, Vector& counts, Vector& exposures) const;

  const Model& start_;
  Values values_;
  CellList watched_;
  FactorArrays<double> out_;
  SweepKey key_;
};

}  // namespace qb::intensity
