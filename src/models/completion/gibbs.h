// The Gibbs sampler for completion.
#pragma once

#include "inference/sample.h"
#include "models/completion/output.h"

namespace qb::completion {

// Appends small components up to `columns`, so that the sampler can find more than its start did.
void add_spare_components(Model& model, Index columns);

class Gibbs : public Chain, public Archivable {
 public:
  Gibbs(Model start, const CellList& watched, const Output& out, double* sigma)
      : model_(std::move(start)), watched_(watched), out_(out), sigma_(sigma) {}

  void sweep(const SweepKey& key) override;

  // The noise's standard deviation, the root mean square of U V' centred, the parameters of any
  // other likelihood, then each watched cell.
  Monitored monitored() const override;

  void keep(Index slot) override;
  void archive(Archive& archive) override { model_.archive(archive.within("model"), true); }

 private:
  Model model_;
  CellList watched_;
  Output out_;
  double* sigma_;
  std::uint64_t seed_ = 0;
};

}  // namespace qb::completion
