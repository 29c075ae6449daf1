// Mean-field VB for completion, with the moves that find the rank.
#pragma once

#include "inference/optimise.h"
#include "models/completion/model.h"

namespace qb::completion {

struct RankOptions {
  Index start;    // components to start with
  Index ceiling;  // the most there may be
  bool fixed;     // never drop one
};

class Variational : public Optimisable, public Archivable {
 public:
  Variational(Model& model, const RankOptions& options) : model_(model), options_(options) {}

  // Fits the offsets alone, then starts the components from their residuals.
  void start();

  // Starts from an earlier fit, and adds components if it has fewer than the options start with.
  void start_from(const WarmStart& earlier);

  double sweep() override;
  double objective_unit() const override;

  // The number of components and the noise's standard deviation.
  std::vector<double> monitored() const override;

  bool restructure(double gain, bool ending) override;
  void archive(Archive& archive) override;

 protected:
  Model& model() { return model_; }

 private:
  virtual void update_sides() { model_.update_sides(nullptr); }
  bool add_components(const Vector& squares);
  void offer(Index count);

  Model& model_;
  RankOptions options_;
  Index columns_offered_ = 0;  // the rank just after the last growth
  double precision_at_growth_ = 0;
  double inherited_precision_ = 0;  // a warm start's, until the first sweep has tested it
};

}  // namespace qb::completion
