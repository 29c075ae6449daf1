// The one search for the rank of a factor model. Each time the fit settles it proposes a change,
// sweeps until the fit settles again, and keeps the change only if the score has fallen.
//
// It decides from scores and sweeps alone, so all the workers of a cluster decide alike.
#pragma once

#include <limits>
#include <memory>

#include "inference/optimise.h"

namespace qb {

// A copy of all that a fit's sweeps and moves change.
class Snapshot : public Archivable {
 public:
  // It may be restored more than once.
  virtual void restore() const = 0;
};

// Of a value that can be assigned and archived.
template <class Value>
class SnapshotOf : public Snapshot {
 public:
  explicit SnapshotOf(Value& live) : live_(live), copy_(live) {}
  void restore() const override { live_ = copy_; }
  void archive(Archive& archive) override { copy_.archive(archive); }

 private:
  Value& live_;
  Value copy_;
};

// A kind of change that needs a trial. Its proposals all start from the same fit, and the best of
// them competes with that fit.
struct Move {
  // Makes the given proposal, or returns false and changes nothing.
  std::function<bool(Index)> propose;
  Index proposals = 1;

  // Spares the copy of a fit for which there is plainly nothing to propose.
  std::function<bool()> applies = [] { return true; };

  // A proposal is given up if at its last sweep's pace it would need more sweeps than this to lead.
  double patience = std::numeric_limits<double>::infinity();

  // For a move of one proposal whose trials are slow. It is kept as soon as it leads by that many
  // sweeps. Unless it surely grew, the search does not go back to earlier moves.
  bool hasty = false;

  // Whether a hasty move that changed the rank in any other way is tried again.
  bool repeats = true;
};

// Where a fit stands after a sweep.
struct Standing {
  double gain;   // of that sweep, in units of the objective; infinite just after a change
  bool settled;  // by the search's tolerance
  bool on_trial;
};

// What a factor model gives the search.
class Searchable : public Sweeper, public Archivable {
 public:
  virtual Index rank() const = 0;

  // What trials compare, given the last sweep's objective. Lower is better.
  virtual double score(double objective) const { return objective; }

  // Makes the changes that need no trial, after any sweep. Returns whether it made any.
  virtual bool adjust(const Standing& standing) = 0;

  // In the order in which they are tried. They are asked for once.
  virtual std::vector<Move> moves() = 0;

  virtual std::unique_ptr<Snapshot> snapshot() = 0;

  // No move is left, so a model that searched by cheap sweeps goes over to its exact ones. Returns
  // whether it did.
  virtual bool refine() { return false; }
};

// It is complete once no move improves the fit.
class RankSearch : public Optimisable, public Archivable {
 public:
  // The fit has settled when a sweep gains less than `tolerance`, however tight the loop's own is.
  RankSearch(Searchable& model, double tolerance)
      : model_(model), moves_(model.moves()), tolerance_(tolerance) {}

  double sweep() override { return objective_ = model_.sweep(); }
  double objective_unit() const override { return model_.objective_unit(); }
  double gain(double fall) const override { return model_.gain(fall); }
  Monitored monitored() const override { return model_.monitored(); }

  void begin() override { move_ = 0; }
  bool restructure(double gain, bool ending) override;
  bool complete() const override { return move_ >= static_cast<Index>(moves_.size()); }
  std::optional<double> cut_short() override;
  void archive(Archive& archive) override;

 private:
  // A fit to come back to, if it has a `state`.
  struct Candidate {
    std::unique_ptr<Snapshot> state;
    double objective = 0;
    double score = 0;
    Index rank = 0;
  };

  // Of a proposal that may not have settled. It is `ahead` by its score, and `sure` if by its
  // objective too.
  enum class Verdict { open, hopeless, ahead, sure };

  bool on_trial() const { return start_.state != nullptr; }
  Candidate present();
  const Candidate& rival() const { return best_.state ? best_ : start_; }
  bool leads() const;
  Verdict verdict(double gain) const;
  bool end_hasty_trial(bool sure, bool settled);
  void restore(const Candidate& candidate);
  bool propose();
  bool next_proposal();
  bool end_trial(bool keep_present);
  bool begin_trial();
  void archive(Archive archive, Candidate& candidate);

  Searchable& model_;
  std::vector<Move> moves_;
  double tolerance_;
  double objective_ = 0;
  Index move_ = 0;      // those before it have failed at this rank
  Index proposal_ = 0;  // the one on trial
  Candidate start_;     // the fit before the trial
  Candidate best_;      // the earlier proposal that beats it by most
};

}  // namespace qb
