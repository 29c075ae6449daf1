// The Gibbs sampler for NMF.
#pragma once

#include "inference/sample.h"
#include "models/nmf/output.h"

namespace qb::nmf {

class Gibbs : public Chain, public Archivable {
 public:
  // Every chain's draws are labelled to match `start`, which must outlive it.
  Gibbs(const Model& start, const CellList& watched, const Output& out, double* sigma)
      : start_(start), model_(start), watched_(watched), out_(out), sigma_(sigma) {}

  void sweep(const SweepKey& key) override;

  // The noise's standard deviation, the root mean square of U V', then each watched cell.
  Monitored monitored() const override;

  void keep(Index slot) override;
  void archive(Archive& archive) override { archive("model", model_); }

 private:
  const Model& start_;
  Model model_;
  CellList watched_;
  Output out_;
  double* sigma_;
  SweepKey key_;
};

}  // namespace qb::nmf
