// Mean-field VB for completion, and its moves in the search for the rank.
#pragma once

#include <optional>

#include "inference/rank_search.h"
#include "models/completion/batches.h"

namespace qb::completion {

struct RankOptions {
  Index start;                 // components that a search starts with
  Index ceiling;               // the most there may be, at any time
  std::optional<Index> fixed;  // the rank to end with
};

class Variational : public Searchable {
 public:
  // The gain for each unknown at which a fit has settled.
  static constexpr double kSettled = 5e-4;

  // More than one batch makes it stochastic.
  Variational(Model model, const RankOptions& options, Index batches);

  // Fits the offsets alone, then starts the components from their residuals.
  void start();

  // Starts from an earlier fit, and adds components if it has fewer than the options start with.
  void start_from(const WarmStart& earlier);

  // Goes back to cheap sweeps, where they serve.
  void reopen() {
    if (!state_.batches) model().cheapen();
  }

  Model& model() { return state_.model; }

  double sweep() override;
  double objective_unit() const override { return state_.model.unknowns(); }
  double gain(double fall) const override;

  // The number of components and the noise's standard deviation.
  Monitored monitored() const override;

  Index rank() const override { return state_.model.factors().rank(); }
  double score(double objective) const override;
  bool adjust(const Standing& standing) override;
  std::vector<Move> moves() override;
  bool refine() override { return model().refine(); }
  std::unique_ptr<Snapshot> snapshot() override {
    return std::make_unique<SnapshotOf<State>>(state_);
  }
  void archive(Archive& archive) override { state_.archive(archive, true); }

 private:
  struct State {
    Model model;
    std::optional<Batches> batches;
    bool free;  // may the rank change?
    Index rank_after_growth = 0;
    Index crowded_at = 0;  // so many visible components are two thirds of what that growth sought
    double precision_at_growth = 0;
    double inherited_precision = 0;  // a warm start's, until the first sweep has tested it

    void archive(Archive& archive, bool sweeps_next = false);
  };

  double precision() const { return state_.model.noise().shared().precision(); }
  double sweep_in_batches();
  void fit_offsets();
  void add_components(Index count, bool at_most = false);
  bool drop_dead(const std::vector<Index>& alive, const Standing& standing);
  bool grow_if_needed(const Vector& strengths, bool settled);
  void return_to_fixed_rank(const Vector& strengths);
  std::vector<Index> slowest();
  Move drop_slowest();
  Move search_afresh();

  State state_;
  RankOptions options_;
  State blank_;  // before any sweep
};

}  // namespace qb::completion
