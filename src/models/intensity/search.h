// The optimiser: a search for the rank under VB and fixed shapes, then a last fit at that rank,
// which learns the shapes or goes to the mode. With learnt shapes a large fit may still grow, but
// only by many components at once, which a spurious one cannot pay for.
#pragma once

#include "inference/rank_search.h"
#include "models/intensity/moves.h"

namespace qb::intensity {

struct SearchOptions {
  Index ceiling;
  bool fixed;        // have exactly that many components
  bool variational;  // or else end at the mode
  double settled;    // the gain for each unknown at which a trial is judged
  bool brief;        // make the one quick start that the chains of an old checkpoint had
  bool sharpens;     // may counts with little noise weigh more?
};

class Grower : public Searchable {
 public:
  Grower(Model& model, const SearchOptions& options) : model_(model), options_(options) {}

  // Splits the model's components until there are as many as a fixed rank.
  void grow();

  // Sweeps until they gain less than this for each unknown, or a limit. Returns the objective.
  double settle(double gain, int fewest);

  double sweep() override;
  double objective_unit() const override;
  Monitored monitored() const override;
  Index rank() const override { return model_.rank(); }
  double score(double objective) const override;
  bool adjust(const Standing& standing) override;
  std::vector<Move> moves() override;
  std::unique_ptr<Snapshot> snapshot() override;
  void archive(Archive& archive) override { archive("model", model_); }
  bool is_large() const;

 private:
  bool split(Range places);
  bool drop(Index place);

  Model& model_;
  SearchOptions options_;

  // The score's correction, with the objective of the fit that it belongs to.
  mutable std::optional<std::pair<double, double>> correction_;
};

class Search : public Optimisable, public Archivable {
 public:
  Search(Model& model, const SearchOptions& options)
      : model_(model),
        options_(options),
        grower_(model, options),
        ranks_(grower_, options.settled) {}

  // From a model that has been given its first values.
  void start();

  double sweep() override { return ranks_.sweep(); }
  double objective_unit() const override { return grower_.objective_unit(); }
  Monitored monitored() const override { return grower_.monitored(); }

  // Momentum can carry a sweep uphill, which is no sign that the fit has settled.
  double gain(double fall) const override {
    return Optimisable::gain(last_fit_ && !options_.brief ? std::abs(fall) : fall);
  }

  bool restructure(double gain, bool ending) override;
  bool complete() const override { return last_fit_; }
  std::optional<double> cut_short() override { return ranks_.cut_short(); }
  void archive(Archive& archive) override { archive("ranks", ranks_)("last_fit", last_fit_); }

 private:
  void warm_up();
  void grow_to_rank();
  bool sharpen();
  void begin_last_fit();

  Model& model_;
  SearchOptions options_;
  Grower grower_;
  RankSearch ranks_;
  bool last_fit_ = false;
};

}  // namespace qb::intensity
