#include "inference/rank_search.h"

#include <stdexcept>

namespace qb {
namespace {

// A looser tolerance in the loop loosens the search's by at most this factor. A trial that is
// judged before it has settled loses, and the search would end below the rank.
constexpr double kMostLoosening = 5;

// A trial that came back to its old rank reopens the moves only if it gained this many times what
// a settled sweep does. Less than that could come from its extra sweeps alone.
constexpr double kClearGain = 50;

// Scores within this share of a settled sweep's gain are a tie, which rounding must not decide.
constexpr double kTie = 1e-3;

}  // namespace

bool RankSearch::restructure(double gain, bool ending) {
  const bool settled = gain < tolerance_ * (ending ? kMostLoosening : 1);
  if (model_.adjust({gain, settled, on_trial()})) {
    if (!on_trial()) move_ = 0;
    return true;
  }
  const Verdict early = verdict(gain);
  if (!settled && early == Verdict::open) return false;
  if (on_trial() && moves_[move_].hasty) return end_hasty_trial(early == Verdict::sure, settled);
  bool restored = false;
  if (on_trial()) {
    const bool last = proposal_ + 1 >= moves_[move_].proposals;
    if (!last && next_proposal()) return true;
    const Index old_rank = start_.rank;
    const double clearly_better = start_.score - kClearGain * tolerance_ * objective_unit();
    restored = end_trial(last && leads());
    const bool changed = model_.rank() != old_rank || model_.score(objective_) < clearly_better;
    move_ = changed ? 0 : move_ + 1;
  }
  return begin_trial() || model_.refine() || restored;
}

// A proposal that is already ahead would only have gained from more sweeps.
std::optional<double> RankSearch::cut_short() {
  if (!on_trial()) return std::nullopt;
  end_trial(leads());
  move_ = 0;
  return objective_;
}

RankSearch::Candidate RankSearch::present() {
  return {model_.snapshot(), objective_, model_.score(objective_), model_.rank()};
}

bool RankSearch::leads() const {
  const Move& move = moves_[move_];
  // A hasty proposal must lead by more than its rival would gain in as many sweeps.
  const double margin = (move.hasty ? move.patience : kTie) * tolerance_ * objective_unit();
  return model_.score(objective_) < rival().score - margin;
}

// The objective is looked at first, since a score can cost more than a sweep.
RankSearch::Verdict RankSearch::verdict(double gain) const {
  if (!on_trial()) return Verdict::open;
  const Move& move = moves_[move_];
  const double reach = move.patience * gain * objective_unit();
  const bool behind = objective_ - reach > rival().objective;
  if (!behind && !(move.hasty && objective_ + reach < rival().objective)) return Verdict::open;
  const double score = model_.score(objective_);
  if (behind && score - reach > rival().score) return Verdict::hopeless;
  if (!behind) return score + reach < rival().score ? Verdict::sure : Verdict::open;
  // A score can rise as the fit settles, so a move that went by it again might never end.
  return move.hasty && !move.repeats && leads() ? Verdict::ahead : Verdict::open;
}

// A fit that was kept in haste must settle before it meets a close rival, which would otherwise win
// by its extra sweeps alone. Only a move that does not repeat is tried on it sooner.
bool RankSearch::end_hasty_trial(bool sure, bool settled) {
  const Index old_rank = start_.rank;
  const bool repeats = moves_[move_].repeats;
  const bool restored = end_trial(leads());
  if (sure && model_.rank() > old_rank) {
    move_ = 0;
  } else {
    if (!repeats || model_.rank() == old_rank) ++move_;
    if (restored ? !repeats : !settled) return true;
  }
  return begin_trial() || model_.refine() || restored;
}

void RankSearch::restore(const Candidate& candidate) {
  candidate.state->restore();
  objective_ = candidate.objective;
}

// Makes the first proposal that the move can, from proposal_ on.
bool RankSearch::propose() {
  for (; proposal_ < moves_[move_].proposals; ++proposal_) {
    if (moves_[move_].propose(proposal_)) return true;
  }
  return false;
}

bool RankSearch::next_proposal() {
  if (leads()) best_ = present();
  restore(start_);
  ++proposal_;
  return propose();
}

// Returns true if it went back to an earlier fit.
bool RankSearch::end_trial(bool keep_present) {
  if (!keep_present) restore(rival());
  start_ = {};
  best_ = {};
  return !keep_present;
}

bool RankSearch::begin_trial() {
  Candidate start;
  for (; !complete(); ++move_) {
    if (!moves_[move_].applies()) continue;
    if (!start.state) start = present();
    proposal_ = 0;
    if (!propose()) continue;
    start_ = std::move(start);
    return true;
  }
  return false;
}

void RankSearch::archive(Archive& archive) {
  archive("fit", model_)("move", move_)("proposal", proposal_);
  this->archive(archive.within("start"), start_);
  this->archive(archive.within("best"), best_);
  if (move_ < 0 || proposal_ < 0 || (on_trial() && complete())) {
    throw std::invalid_argument("the saved search names a move that this fit lacks");
  }
}

void RankSearch::archive(Archive archive, Candidate& candidate) {
  bool held = candidate.state != nullptr;
  archive("held", held);
  if (!held) return;
  if (archive.loading()) candidate.state = model_.snapshot();
  archive("state", *candidate.state)("objective", candidate.objective);
  archive("score", candidate.score)("rank", candidate.rank);
}

}  // namespace qb
