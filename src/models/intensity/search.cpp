#include "models/intensity/search.h"

#include "models/intensity/blocks.h"

namespace qb::intensity {
namespace {

// In nats, for the two levels of a component's prior, which are fitted and not integrated out.
constexpr double kComponentCost = 3;

// The mode's prior is as weak as this many counts, which only keeps it off zero.
constexpr double kModeShape = 1e-3;

// Sweeps for a last split to take shape, before shapes that are learnt would lock its zeros.
constexpr int kWarmSweeps = 3;

// Past this many cells a trial is slow, and trials differ more by their local optima than by a
// component. So the search makes one hasty proposal of each kind, and drops only what looks spare.
constexpr double kManyCells = 1e5;

// A trial that is this many sweeps behind has lost a real component, or holds a spare one that
// would take tens of sweeps to die. A hasty one is judged while its gains still fall fast.
constexpr double kPatience = 10;
constexpr double kHastyPatience = 3;

// A component is dead if it holds less than this share of the data, or so few counts for each line.
constexpr double kDeadShare = 1e-6;
constexpr double kDeadCounts = 1e-3;

}  // namespace

void Grower::grow() {
  while (model_.rank() < options_.ceiling) {
    model_.sweep();
    split({0, std::min(rank(), options_.ceiling - rank())});
  }
}

double Grower::sweep() { return model_.sweep(); }

double Grower::objective_unit() const {
  const double unknowns = model_.side(0).lines() * static_cast<double>(rank()) +
                          model_.side(1).lines() * static_cast<double>(rank() - model_.known());
  return std::max(unknowns, 1.0);
}

Monitored Grower::monitored() const {
  Monitored values{{"columns", static_cast<double>(model_.rank())}};
  if (model_.noise().learnt) values.emplace_back("size", 1 / model_.noise().quadratic);
  return values;
}

double Grower::score(double objective) const {
  if (!correction_ || correction_->first != objective) {
    correction_ = {objective, kComponentCost * static_cast<double>(rank()) - overstatement(model_)};
  }
  return objective + correction_->second;
}

// Drops the dead components. The objective hardly notices, so that counts as no change.
bool Grower::adjust(const Standing& /*standing*/) {
  const double total = model_.total_mass();
  const double lines = model_.side(0).lines() + model_.side(1).lines();
  const double few = std::max(kDeadShare * total, kDeadCounts * lines * model_.noise().linear);
  std::vector<Index> alive;
  for (Index k = 0; k < rank(); ++k) {
    const bool dead = model_.mass(k) < std::min(few, total / static_cast<double>(2 * rank()));
    if (k < model_.known() || !dead) alive.push_back(k);
  }
  if (static_cast<Index>(alive.size()) < rank()) model_.keep(alive);
  return false;
}

bool Grower::is_large() const { return model_.data().visited.count() > kManyCells; }

bool Grower::split(Range places) {
  if (places.end > rank() || rank() + places.size() > options_.ceiling) return false;
  restart(model_, Splits(model_).values(model_, places));
  return true;
}

bool Grower::drop(Index place) {
  if (rank() <= 1) return false;
  const std::vector<Index> order = by_redundancy(model_, is_large());
  if (place >= static_cast<Index>(order.size())) return false;
  restart(model_, without(model_.means(), {order[place]}));
  return true;
}

std::vector<Move> Grower::moves() {
  const auto many = [this](Index /*proposal*/) {
    const Index count = std::min((rank() + 1) / 2, options_.ceiling - rank());
    return count > 1 && split({0, count});
  };
  const Index tries = is_large() ? 1 : 3;
  const auto one = [this](Index place) { return split({place, place + 1}); };
  const auto fixed_shapes = [this] { return !model_.learns_shapes(); };
  std::vector<Move> moves{{many},
                          {one, tries, fixed_shapes},
                          {[this](Index place) { return drop(place); }, tries, fixed_shapes}};
  for (Move& move : moves) {
    move.hasty = is_large();
    move.patience = move.hasty ? kHastyPatience : kPatience;
  }
  moves[0].repeats = false;
  return moves;
}

std::unique_ptr<Snapshot> Grower::snapshot() { return std::make_unique<SnapshotOf<Model>>(model_); }

void Search::warm_up() {
  for (int done = 0; done < kWarmSweeps; ++done) model_.sweep();
}

void Search::start() {
  if (!options_.fixed) return;
  // Under VB a young component's entries lock at 0, so even VB grows by the mode.
  if (model_.rank() < options_.ceiling) {
    model_.seek_mode(kSearchShape);
    grower_.grow();
    warm_up();
    if (options_.variational) {
      model_.leave_mode();
      restart(model_, model_.means());
    }
  }
  if (options_.variational) warm_up();
  begin_last_fit();
}

bool Search::restructure(double gain, bool ending) {
  if (last_fit_) return false;
  if (ranks_.restructure(gain, ending)) return true;
  if (!ranks_.complete()) return false;
  if (model_.learns_shapes()) {
    last_fit_ = true;
    return false;
  }
  // Large data can pay for sparser components than Jeffreys' shape allows. Small data fit noise.
  if (options_.variational && grower_.is_large()) {
    model_.learn_shapes();
    ranks_.begin();
  } else {
    begin_last_fit();
  }
  return true;
}

void Search::begin_last_fit() {
  last_fit_ = true;
  if (options_.variational) {
    model_.learn_shapes();
  } else {
    model_.seek_mode(kModeShape);
  }
}

}  // namespace qb::intensity
