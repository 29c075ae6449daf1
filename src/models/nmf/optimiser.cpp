#include "models/nmf/optimiser.h"

#include "models/nmf/growth.h"
#include "models/nmf/merge.h"

namespace qb::nmf {
namespace {

constexpr int kTrialSweeps = 20;

// Exact zeros pay within a sweep or two if they pay at all.
constexpr int kZeroSweeps = 3;

// A start can spend two components on one part, or lose one, and leave another part unexplained.
bool replace_weakest(Model& model) {
  Model changed = model;
  if (!drop_hidden(changed) && !merge_weakest(changed)) return false;
  changed.settle(model.grid(), 1, 3);
  if (grow_to_noise(changed, 1) == 0) return false;
  model = std::move(changed);
  return true;
}

// The columns from `first` on, each with the same mean on both sides, as the prior expects.
std::array<Table, 2> balanced_learnt(const std::array<Table, 2>& factors, Index first) {
  std::array<Table, 2> learnt;
  std::array<Vector, 2> means;
  for (const int axis : {0, 1}) {
    const Index lines = factors[axis].rows();
    learnt[axis] = Table(factors[axis].view().col_range({first, factors[axis].cols()}));
    means[axis] = (sum_rows(learnt[axis], {0, lines}) / lines).cwiseMax(1e-100);
  }
  for (const int axis : {0, 1}) {
    const Vector stretch = means[1 - axis].cwiseQuotient(means[axis]).cwiseSqrt();
    for (Index i = 0; i < learnt[axis].rows(); ++i)
      row_of(learnt[axis], i).array() *= stretch.array();
  }
  return learnt;
}

}  // namespace

void Optimiser::start(const std::array<Table, 2>& earlier) {
  const auto room = [&] { return options_.ceiling - model_.rank(); };
  if (earlier[0].cols() > 0) model_.add_components(balanced_learnt(earlier, model_.known()));
  if (model_.rank() > 0) model_.settle(model_.grid(), kStartSlack, 100);
  if (!options_.fixed) grow_to_noise(model_, room());
  // Holes hide the weaker parts from the singular vectors, until the stronger have been fitted.
  while (options_.fixed && model_.grid().has_holes() && grow_to_noise(model_, room()) > 0) {
    model_.settle(model_.grid(), 1, 100);
  }
  if (options_.fixed) grow(model_, room());
  warm_up();
}

// Sweeps for the mode are cheaper and can overshoot, so VB starts where they end.
void Optimiser::warm_up() {
  if (take_.is_moments()) model_.settle(model_.grid(), 1, 300);
}

double Optimiser::sweep() {
  model_.sweep(take_);
  return model_.objective();
}

Monitored Optimiser::monitored() const {
  return {{"columns", static_cast<double>(model_.rank())}, {"sigma", model_.noise().sd()}};
}

// The MAP objective cannot be compared between ranks, so there each component pays what it could
// gain from noise alone.
double Optimiser::score(double objective) const {
  if (take_.is_moments()) return objective;
  const double edge = noise_edge(model_.grid().size(0), model_.grid().size(1));
  return model_.noise().objective() + static_cast<double>(model_.rank()) * edge * edge / 2;
}

bool Optimiser::adjust(const Standing& /*standing*/) {
  return !options_.fixed && drop_dead(model_);
}

// At a given rank the trace never rises, so the change is settled before the loop sees it.
bool Optimiser::replace_if_better() {
  Model changed = model_;
  if (!replace_weakest(changed)) return false;
  changed.settle(model_.grid(), 1, 300);
  for (int sweep = 0; sweep < kTrialSweeps; ++sweep) changed.sweep(take_);
  if (changed.objective() >= model_.objective()) return false;
  model_ = std::move(changed);
  return true;
}

// It too is settled before the loop sees it. Each share costs half the log of its entries' number.
bool Optimiser::allow_zeros_if_better() {
  if (!take_.is_moments()) return false;
  Model changed = model_;
  if (!changed.allow_zeros()) return false;
  for (int sweep = 0; sweep < kZeroSweeps; ++sweep) changed.sweep(take_);
  const auto cells = static_cast<double>(model_.side(0).size() * model_.side(1).size());
  const double cost = static_cast<double>(model_.rank()) * std::log(cells) / 2;
  if (changed.objective() + cost >= model_.objective()) return false;
  model_ = std::move(changed);
  return true;
}

// Zeros come last, and end the search: with them a few stray cells would pay for a component.
std::vector<Move> Optimiser::moves() {
  const auto move = [this](auto change) {
    return Move{[change](Index /*proposal*/) { return change(); }, 1,
                [this] { return !model_.is_sparse(); }};
  };
  const auto warmed = [this, move](auto change) {
    return move([this, change] {
      const bool changed = change(model_);
      if (changed) warm_up();
      return changed;
    });
  };
  const Move zeros = move([this] { return allow_zeros_if_better(); });
  if (options_.fixed) return {move([this] { return replace_if_better(); }), zeros};
  const auto grow_more = [this](Model& model) {
    return grow_to_noise(model, options_.ceiling - model.rank()) > 0;
  };
  return {warmed(merge_weakest), warmed(drop_hidden), warmed(refactor), warmed(grow_more), zeros};
}

}  // namespace qb::nmf
