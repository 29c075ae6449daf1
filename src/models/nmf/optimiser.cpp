#include "models/nmf/optimiser.h"

#include "models/nmf/growth.h"
#include "models/nmf/merge.h"

namespace qb::nmf {

Optimiser::Optimiser(Model& model, Take take, const RankOptions& options)
    : model_(model), take_(take), options_(options) {
  const Index room = options_.ceiling - model_.rank();
  if (model_.rank() == model_.known() && model_.known() > 0) {
    // A small noise keeps the prior from holding the known components' loadings at 0.
    model_.guess_noise(1e-3);
    for (int pass = 0; pass < 10; ++pass) model_.sweep(Take::mode);
  }
  if (options_.fixed) {
    grow(model_, room);
  } else {
    grow_to_noise(model_, room);
  }
  warm_up();
}

void Optimiser::warm_up() {
  // Sweeps for the mode are cheaper and can overshoot, so VB starts where they end.
  if (take_ == Take::moments) {
    double previous = std::numeric_limits<double>::infinity();
    for (int pass = 0; pass < 300; ++pass) {
      model_.sweep(Take::mode);
      if (std::exchange(previous, model_.objective()) - model_.objective() < 1e-3 * objective_unit()) break;
    }
  }
  // A scale that a mode has collapsed would never recover.
  const Grid& grid = model_.grid();
  model_.raise_scales(std::pow(model_.weight() * grid.observed(), -0.25) / 10);
}

double Optimiser::sweep() {
  model_.sweep(take_);
  return model_.objective();
}

double Optimiser::objective_unit() const {
  const Grid& grid = model_.grid();
  // The second term ends a fit to exact data, whose noise would go on shrinking.
  return static_cast<double>((grid.size(0) + grid.size(1)) * std::max<Index>(model_.rank(), 1)) +
         1e-6 * model_.weight() * grid.sum_of_squares();
}

std::vector<double> Optimiser::monitored() const {
  return {static_cast<double>(model_.rank()), 1 / std::sqrt(model_.noise().precision())};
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
  for (const Move move : {Move::merge, Move::grow}) {
    if (begin_trial(move)) return true;
  }
  return restored;
}

// Returns true if it undid the trial.
bool Optimiser::judge_trial() {
  if (!trial_) return false;
  const bool better = score() < trial_->score && model_.rank() != trial_->before.rank();
  if (better && trial_->move == Move::grow) exhausted_ = {};
  if (!better) exhausted_[static_cast<int>(trial_->move)] = true;
  // A trial that came back to the same rank may still have found a better optimum.
  const bool undo = score() >= trial_->score;
  if (undo) model_ = std::move(trial_->before);
  trial_.reset();
  return undo;
}

bool Optimiser::begin_trial(Move move) {
  if (exhausted_[static_cast<int>(move)]) return false;
  Trial trial{model_, score(), move};
  const bool changed = move == Move::merge
                           ? merge_weakest(model_)
                           : grow_to_noise(model_, options_.ceiling - model_.rank()) > 0;
  if (!changed) return false;
  trial_ = std::move(trial);
  warm_up();
  return true;
}

}  // namespace qb::nmf
