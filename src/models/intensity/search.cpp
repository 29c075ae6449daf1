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

// Components have taken shape when a sweep gains under this many nats for each unknown. Large
// counts take longer, and splits made before then would only blend them.
constexpr double kShapedGain = 0.1;
constexpr int kMostStartSweeps = 30;

// The size at which a Poisson fit goes on as a negative binomial one. It is learnt from there.
constexpr double kFirstQuadratic = 0.1;

// Counts with under this part of Poisson noise, as averages and simulated means have, are given
// the precision that they show. A component that Poisson noise would hide is plain in them.
constexpr double kUnderdispersed = 0.25;
constexpr double kMostSharpness = 100;

// A component is dead if it holds less than this share of the data, or so few counts for each line.
constexpr double kDeadShare = 1e-6;
constexpr double kDeadCounts = 1e-3;

}  // namespace

double Grower::settle(double gain, int fewest) {
  double objective = std::numeric_limits<double>::infinity();
  if (!options_.brief) objective = model_.measure();
  for (int done = 1; done <= kMostStartSweeps; ++done) {
    const double before = std::exchange(objective, model_.sweep());
    if (done < fewest) continue;
    if (options_.brief || std::abs(before - objective) < gain * objective_unit()) break;
  }
  return objective;
}

void Grower::grow() {
  while (model_.rank() < options_.ceiling) {
    settle(kShapedGain, 1);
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

void Search::warm_up() { grower_.settle(kShapedGain, kWarmSweeps); }

void Search::grow_to_rank() {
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

// The negative binomial can settle in a worse optimum than the Poisson fit's, so that is a start.
// Where zeros are skipped it is the only one, since most weights are near 1.
void Search::start() {
  if (!options_.fixed) return;
  // Under Poisson noise a few large columns that vary within a batch would claim a component first.
  if (model_.batches().any() && model_.noise().is_poisson()) {
    model_.set_noise({1, 1, true});
    grow_to_rank();
    grower_.settle(options_.settled, 1);
    return model_.set_noise({1, 0, false});
  }
  if (options_.brief || !model_.noise().learnt || model_.known() == options_.ceiling)
    return grow_to_rank();
  const Model first = model_;
  model_.set_noise({1, 0, false});
  grow_to_rank();
  grower_.settle(options_.settled, 1);
  model_.set_noise({1, kFirstQuadratic, true});
  if (static_cast<Index>(model_.data().heavy.size()) < model_.side(1).size()) return;
  const double from_poisson = grower_.settle(options_.settled, 1);
  Model rival = std::exchange(model_, first);
  grow_to_rank();
  if (from_poisson < grower_.settle(options_.settled, 1)) model_ = std::move(rival);
}

bool Search::sharpen() {
  if (options_.brief || !options_.sharpens || model_.sharpness() > 1) return false;
  const Misfit misfit = model_.pass_at_means().misfit(0);
  const double spare = misfit.nonzeros - objective_unit();
  if (spare < objective_unit() || misfit.pearson > kUnderdispersed * spare) return false;
  model_.sharpen(std::min(spare / misfit.pearson, kMostSharpness));
  return true;
}

bool Search::restructure(double gain, bool ending) {
  if (last_fit_) return false;
  if (ranks_.restructure(gain, ending)) return true;
  if (!ranks_.complete()) return false;
  if (sharpen()) {
    ranks_.begin();
    return true;
  }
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
