#include "models/nmf/optimiser.h"

#include "models/nmf/growth.h"
#include "models/nmf/merge.h"

namespace qb::nmf {

void Optimiser::start() {
  const Index room = options_.ceiling - model_.rank();
  if (model_.known() > 0) model_.settle(model_.grid(), kStartSlack, 100);
  if (options_.fixed) {
    grow(model_, room);
  } else {
    grow_to_noise(model_, room);
  }
  warm_up();
}

// Sweeps for the mode are cheaper and can overshoot, so VB starts where they end.
void Optimiser::warm_up() {
  if (take_ == Take::moments) model_.settle(model_.grid(), 1, 300);
}

double Optimiser::sweep() {
  model_.sweep(take_);
  return model_.objective();
}

std::vector<double> Optimiser::monitored() const {
  return {static_cast<double>(model_.rank()), model_.noise().sd()};
}

// The MAP objective cannot be compared between ranks, so there each component pays what it could
// gain from noise alone.
double Optimiser::score() const {
  if (take_ == Take::moments) return model_.objective();
  const double edge = noise_edge(model_.grid().size(0), model_.grid().size(1));
  return model_.noise().objective() + static_cast<double>(model_.rank()) * edge * edge / 2;
}

bool Optimiser::restructure(double /*gain*/, bool ending) {
  if (options_.fixed) return false;
  if (drop_dead(model_)) return true;
  if (!ending) return false;
  const bool restored = judge_trial();
  for (const Move move : {Move::merge, Move::refactor, Move::grow}) {
    if (begin_trial(move)) return true;
  }
  return restored;
}

// Returns true if it undid the trial.
bool Optimiser::judge_trial() {
  if (!trial_) return false;
  const bool better = score() < trial_->score && model_.rank() != trial_->before.rank();
  if (better) exhausted_ = {};
  if (!better) exhausted_[static_cast<int>(trial_->move)] = true;
  // A trial that came back to the same rank may still have found a better optimum.
  const bool undo = score() >= trial_->score;
  if (undo) model_ = std::move(trial_->before);
  trial_.reset();
  return undo;
}

bool Optimiser::make(Move move) {
  if (move == Move::refactor) return refactor(model_);
  if (move == Move::merge) return merge_weakest(model_);
  return grow_to_noise(model_, options_.ceiling - model_.rank()) > 0;
}

bool Optimiser::begin_trial(Move move) {
  if (exhausted_[static_cast<int>(move)]) return false;
  Trial trial{model_, score(), move};
  if (!make(move)) return false;
  trial_ = std::move(trial);
  warm_up();
  return true;
}

void Optimiser::archive(Archive& archive) {
  bool trying = trial_.has_value();
  archive(model_, exhausted_, trying);
  if (!trying) return;
  if (archive.loading()) trial_ = Trial{model_, 0, Move::grow};
  archive(trial_->before, trial_->score, trial_->move);
}

}  // namespace qb::nmf
