// MAP and VB for NMF, and its moves in the search for the rank.
#pragma once

#include "inference/rank_search.h"
#include "models/nmf/model.h"

namespace qb::nmf {

struct RankOptions {
  Index ceiling;
  bool fixed;  // keep exactly that many components
};

class Optimiser : public Searchable {
 public:
  // The gain for each unknown at which a fit has settled enough for its score to be compared.
  static constexpr double kSettled = 2e-3;

  Optimiser(Model& model, const Take& take, const RankOptions& options)
      : model_(model), take_(take), options_(options) {}

  // Starts from the `earlier` factors, if they have columns, and from the singular vectors of what
  // those leave.
  void start(const std::array<Table, 2>& earlier);

  double sweep() override;
  double objective_unit() const override { return model_.objective_unit(); }

  // The number of components and the noise's standard deviation.
  Monitored monitored() const override;

  Index rank() const override { return model_.rank(); }
  double score(double objective) const override;
  bool adjust(const Standing& standing) override;
  std::vector<Move> moves() override;
  std::unique_ptr<Snapshot> snapshot() override {
    return std::make_unique<SnapshotOf<Model>>(model_);
  }
  void archive(Archive& archive) override { archive("model", model_); }

 private:
  void warm_up();
  bool replace_if_better();
  bool allow_zeros_if_better();

  Model& model_;
  Take take_;
  RankOptions options_;
};

}  // namespace qb::nmf
