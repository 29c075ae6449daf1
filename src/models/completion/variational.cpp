#include "models/completion/variational.h"

#include <numeric>

#include "models/completion/growth.h"
#include "models/completion/strength.h"

namespace qb::completion {
namespace {

// New components need not wait for the fit to settle: at this gain for each unknown, its residuals
// have stopped changing much.
constexpr double kGrowthGain = 1e-2;

// What can be seen shrinks as the noise's standard deviation. Once its variance has fallen by this
// factor, components of 60% the size show, and are worth looking for.
constexpr double kQuieter = 3;

// Logistic predictors start small, and weak components die before they have grown. By then their
// sites' mean curvature has fallen by this factor, and those components are looked for again.
constexpr double kSharper = 1.5;

// A warm start whose noise variance grows by this factor in one sweep was fitted to other data.
constexpr double kMisfit = 1.2;

// A component with less than this rate has not reached its size when the fit settles. Those that
// the noise alone made stop at about a tenth of its variance. That is below what can be seen,
// sqrt(shorter side / longer side) of it, unless one side is this many times the other.
constexpr double kSlowRate = 0.2;
constexpr double kElongated = 60;

// With fewer observations than this for each unknown, a start from singular vectors can be poor.
constexpr double kScarce = 20;

// From this many observations, spare components cost more time than a later growth would.
constexpr double kCostlySpares = 5e5;

// Cheap sweeps settle when the means gain this many times the tolerance. What the objective still
// gains then comes from shrinking the weakest components, which predicts no better.
constexpr double kMeansLeeway = 4;

constexpr Index kLeastGrowth = 4;
constexpr int kOffsetSweeps = 2;

std::vector<Index> descending(const Vector& values) {
  std::vector<Index> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return values[a] > values[b]; });
  return order;
}

}  // namespace

Variational::Variational(Model model, const RankOptions& options, Index batches)
    : state_{std::move(model), batches > 1 ? std::optional(Batches(batches)) : std::nullopt,
             !options.fixed.has_value()},
      options_(options),
      blank_(state_) {}

void Variational::State::archive(Archive& archive, bool sweeps_next) {
  model.archive(archive.within("model"), sweeps_next);
  archive("free", free)("rank_after_growth", rank_after_growth)("crowded_at", crowded_at);
  archive("precision_at_growth", precision_at_growth)("inherited_precision", inherited_precision);
  bool in_batches = batches.has_value();
  archive("in_batches", in_batches);
  if (!in_batches) batches.reset();
  if (batches) archive("batches", *batches);
}

void Variational::fit_offsets() {
  reopen();
  const std::optional<Response>& response = model().observations().response();
  const int passes = response ? response->sweeps_for_offsets(kOffsetSweeps) : kOffsetSweeps;
  for (int pass = 0; pass < passes; ++pass) model().improve();
}

void Variational::start() {
  fit_offsets();
  add_components(options_.fixed.value_or(options_.start),
                 !options_.fixed && model().cells().count() >= kCostlySpares);
}

void Variational::start_from(const WarmStart& earlier) {
  model().start_from(earlier);
  state_.inherited_precision = state_.precision_at_growth = precision();
  const Index wanted = options_.fixed.value_or(options_.start);
  if (wanted > rank()) add_components(wanted - rank());
}

double Variational::sweep() {
  if (state_.batches) return sweep_in_batches();
  const bool suited = model().may_cheapen();
  const double objective = model().improve();
  // Cheap sweeps that did not suit the data may have lost components, so more are tried.
  if (suited && !model().may_cheapen()) state_.precision_at_growth = 0;
  return objective;
}

double Variational::sweep_in_batches() {
  const double objective = state_.batches->improve(model());
  // After the first pass, a cheap sweep gains as much as a pass in batches, and costs far less.
  model().cheapen();
  if (model().is_cheap()) state_.batches.reset();
  return objective;
}

// The first exact sweep gains the covariances' entropy, which tells nothing of how far the fit has
// come. So the last cheap one may speak for it.
double Variational::gain(double fall) const {
  const double means = state_.model.gain_of_means();
  return means < 0 ? fall / objective_unit()
                   : std::min(fall / objective_unit(), means / kMeansLeeway);
}

Monitored Variational::monitored() const {
  return {{"columns", static_cast<double>(rank())}, {"sigma", state_.model.noise().shared().sd()}};
}

// A search that has left a fixed rank can never stand as the answer.
double Variational::score(double objective) const {
  return options_.fixed && state_.free ? std::numeric_limits<double>::infinity() : objective;
}

bool Variational::adjust(const Standing& standing) {
  if (!state_.free) return false;
  if (kMisfit * precision() < std::exchange(state_.inherited_precision, 0))
    state_.precision_at_growth = 0;
  const Strengths found = strengths(model());
  const bool dropped = drop_dead(found.alive, standing);
  // The dead change no prediction, so a settled fit needs a sweep without them only before a trial.
  if (dropped && (!standing.settled || options_.fixed || drop_slowest().applies())) return true;
  if (standing.gain < kGrowthGain && grow_if_needed(found.observed, standing.settled)) return true;
  if (!standing.settled || !options_.fixed) return false;
  return_to_fixed_rank(found.observed);
  return true;
}

// A drop hides the next sweep's gain, so components that die one by one wait until it is seen.
bool Variational::drop_dead(const std::vector<Index>& alive, const Standing& standing) {
  const Index dead = rank() - static_cast<Index>(alive.size());
  if (dead <= (std::isfinite(standing.gain) ? 0 : 1)) return false;
  model().factors().keep_components(alive);
  return true;
}

// Spare components die by themselves, so growth needs no trial.
bool Variational::grow_if_needed(const Vector& strengths, bool settled) {
  const Index visible = (strengths.array() > model().least_visible()).count();
  // Cheap sweeps lose a few weak components that exact ones would keep, and can afford more spares.
  const bool crowded = model().is_cheap() && settled && visible >= state_.crowded_at;
  const bool full = visible > 0 && (crowded || visible == state_.rank_after_growth);
  const bool quieter = precision() > kQuieter * state_.precision_at_growth;
  const bool sharper =
      model().observations().overshoots() && kSharper * precision() < state_.precision_at_growth;
  if (rank() >= options_.ceiling || !(full || quieter || sharper)) return false;
  add_components(
      std::min(options_.ceiling - rank(), std::max(kLeastGrowth, rank() / (full ? 2 : 4))));
  return true;
}

void Variational::add_components(Index count, bool at_most) {
  state_.precision_at_growth = precision();
  // Above the old rank, or the same growth could be tried for ever.
  state_.crowded_at = std::max(rank() + 1, (2 * (rank() + count) + 2) / 3);
  grow(model(), count, at_most);
  if (count > 0) reopen();
  state_.rank_after_growth = rank();
}

void Variational::return_to_fixed_rank(const Vector& strengths) {
  state_.free = false;
  const Index wanted = options_.fixed.value_or(0);
  if (rank() <= wanted) return add_components(wanted - rank());
  std::vector<Index> order = descending(strengths);
  order.resize(wanted);
  model().factors().keep_components(order);
}

std::vector<Move> Variational::moves() {
  return {options_.fixed ? search_afresh() : drop_slowest()};
}

// The components that are too slow to have died, the fastest first; or none, if none can be seen.
std::vector<Index> Variational::slowest() {
  const double shape = model().cells().lines(0) / model().cells().lines(1);
  if (std::max(shape, 1 / shape) < kElongated) return {};
  const Vector rate = convergence_rates(model());
  const Vector sizes = strengths(model()).observed;
  std::vector<Index> slow = descending(rate);
  slow.erase(slow.begin(), slow.begin() + (rate.array() >= kSlowRate).count());
  const auto shows = [&](Index l) { return sizes[l] > model().least_visible(); };
  return std::any_of(slow.begin(), slow.end(), shows) ? slow : std::vector<Index>();
}

// Together they can stand in for part of the noise, so they go together: all but the first few.
Move Variational::drop_slowest() {
  static constexpr std::array<Index, 6> kSpared{0, 1, 2, 4, 8, 16};
  const auto propose = [this](Index proposal) {
    const auto count = static_cast<Index>(slowest().size());
    if (count == 0 || (proposal > 0 && kSpared[proposal - 1] >= count - 1)) return false;
    std::vector<Index> kept = descending(convergence_rates(model()));
    kept.resize(rank() - std::max<Index>(count - kSpared[proposal], 1));
    model().factors().keep_components(kept);
    return true;
  };
  return {propose, kSpared.size(), [this] { return !slowest().empty(); }};
}

// A fixed rank has no spare component to make up for a poor start. So the rank is searched for as
// if it were free, and that fit is cut or padded to size.
Move Variational::search_afresh() {
  const auto cells = [this] { return model().cells().count() / model().factors().lines(); };
  const auto propose = [this](Index /*proposal*/) {
    const double alpha = model().noise().alpha();
    state_ = blank_;
    state_.free = true;
    model().noise().set_alpha(alpha);
    fit_offsets();
    add_components(options_.start);
    return true;
  };
  return {propose, 1, [this, cells] {
            return options_.ceiling > rank() && cells() < kScarce * static_cast<double>(rank());
          }};
}

}  // namespace qb::completion
