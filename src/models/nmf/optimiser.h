// MAP and VB for NMF, with the search for the rank.
#pragma once

#include <optional>

#include "inference/optimise.h"
#include "models/nmf/model.h"

namespace qb::nmf {

struct RankOptions {
  Index ceiling;
  bool fixed;  // keep exactly that many components
};

// Each time the fit settles, it tries fewer components or more, runs until it settles again, and
// keeps the change only if the score has fallen.
class Optimiser : public Optimisable, public Archivable {
 public:
  Optimiser(Model& model, Take take, const RankOptions& options)
      : model_(model), take_(take), options_(options) {}

  // Starts the components from the singular vectors of the data.
  void start();

  double sweep() override;
  double objective_unit() const override { return model_.objective_unit(); }

  // The number of components and the noise's standard deviation.
  std::vector<double> monitored() const override;

  bool restructure(double gain, bool ending) override;
  void archive(Archive& archive) override;

 private:
  enum class Move { refactor, merge, grow };

  void warm_up();
  double score() const;
  bool judge_trial();
  bool make(Move move);
  bool begin_trial(Move move);

  Model& model_;
  Take take_;
  RankOptions options_;
  struct Trial {
    Model before;
    double score;
    Move move;
  };
  std::optional<Trial> trial_;
  std::array<bool, 3> exhausted_{};  // by move
};

}  // namespace qb::nmf
