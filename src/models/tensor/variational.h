// Mean-field VB for a tensor, with a full covariance for each slice, and its moves in rank.
#pragma once

#include "inference/rank_search.h"
#include "models/tensor/model.h"

namespace qb::tensor {

struct RankOptions {
  Index ceiling;
  bool fixed;  // aim at the ceiling, and replace any component that is taken away
};

class Variational : public Searchable {
 public:
  Variational(Model model, const RankOptions& options)
      : model_(std::move(model)), options_(options) {}

  // Fits the offsets, and adds the first components.
  void start();

  double sweep() override;
  double objective_unit() const override;
  Monitored monitored() const override;
  Index rank() const override { return model_.rank(); }
  bool adjust(const Standing& standing) override;
  std::vector<Move> moves() override;
  std::unique_ptr<Snapshot> snapshot() override {
    return std::make_unique<SnapshotOf<Model>>(model_);
  }
  bool refine() override;
  void archive(Archive& archive) override;

  // A new search follows.
  void set_alpha(double alpha);

  Model& model() { return model_; }

 private:
  Index growth() const;
  void drop(Index place);

  Model model_;
  RankOptions options_;
  Sums sums_ = Sums::rough;  // until the search ends
  Index stalled_rank_ = 0;   // where growth last failed
};

}  // namespace qb::tensor
