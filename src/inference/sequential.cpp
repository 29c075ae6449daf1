#include "inference/sequential.h"

#include <stdexcept>

#include "math/bisect.h"

namespace qb {
namespace {

constexpr double kEffectiveShare = 0.5;  // of the particles, that a stage's weights leave
constexpr Index kMostStages = 1000;
constexpr Index kPilotSize = 2;  // in runs
constexpr double kLastStep = 0.15;
constexpr double kMoveAcceptance = 0.3;
constexpr double kRenewal = 0.1;  // the share of its position that a chain forgets between states
constexpr int kMostThinning = 10;
constexpr double kUsefulJumps = 0.05;

// A longer move is much like a jump, and leaves a chain stuck where the envelope is too thin.
constexpr double kLongestMove = 0.7;

// A column or an entry for each. The pilot's come first, then each run's.
struct Particles {
  Particles(Index d, Index count) : points(d, count), totals(count), origins(count) {}

  Matrix points;
  Vector totals;   // as the target gives them
  Vector origins;  // the surprise under the law that the pass began from, less that under the prior

  void set(Index place, const Particles& others, Index from) {
    points.col(place) = others.points.col(from);
    totals[place] = others.totals[from];
    origins[place] = others.origins[from];
  }
};

Vector relative_weights(const Vector& logs) { return (logs.array() - logs.maxCoeff()).exp(); }

// From the prior or, if there is one, from an `origin`, to the posterior. It is waste-free (Dau and
// Chopin 2022): a few particles are resampled, and all the states of a chain from each are kept.
class Pass {
 public:
  Pass(const Target& target, const Envelopes* origin, const SequentialOptions& options,
       const Runtime& runtime)
      : target_(target),
        origin_(origin),
        options_(options),
        runtime_(runtime),
        prior_surprise_(-target.prior().precision.array().log().sum() / 2),
        envelope_(envelope_of(target.prior())),
        key_{options.seed, origin ? 2U : 1U, 0},
        particles_(first_particles()),
        log_evidence_(Vector::Zero(options.runs)) {
    if (origin) envelope_ = origin->parts.back();
  }

  bool finished() const { return share_ == 1; }
  const Vector& log_evidence() const { return log_evidence_; }

  void advance(const Guide& guide) {
    if (++stages_ > kMostStages) throw std::range_error("the temperature rose too slowly");
    const double next = next_share();
    const Vector logs = log_weights({0, particles_.totals.size()}, next);
    share_ = next;
    Envelopes guesses = origin_ ? *origin_ : Envelopes{guide(share_)};
    guesses.parts.push_back(envelope_);
    const Index pilot = group(0).size();
    envelope_ = fitted_envelope(particles_.points.leftCols(pilot),
                                relative_weights(logs.head(pilot)), guesses.parts, runtime_);
    guesses.parts.back() = envelope_;
    grow_chains(resampled(logs), guesses);
  }

  // Fits every particle, so it serves only another pass.
  Envelope pooled_envelope() const {
    return fitted_envelope(particles_.points, Vector::Ones(particles_.totals.size()), {envelope_},
                           runtime_);
  }

  Monitored monitored() const {
    const auto loss = [&](double total) { return target_.cooled(total, share_); };
    const Index count = particles_.totals.size() - group(0).size();
    Monitored row{{"share", share_},
                  {"loss", particles_.totals.tail(count).unaryExpr(loss).mean()}};
    for (Index run = 0; run < options_.runs; ++run) {
      row.emplace_back("log_evidence", log_evidence_[run]);
    }
    return row;
  }

  void keep_draws(SequentialResult& result) const {
    result.draws.resize(dimension(), options_.runs * options_.kept);
    result.losses.resize(result.draws.cols());
    for (Index k = 0; k < result.draws.cols(); ++k) {
      const Range run = group(1 + k / options_.kept);
      const Index place = run.begin + ((k % options_.kept + 1) * run.size()) / options_.kept - 1;
      result.draws.col(k) = particles_.points.col(place);
      result.losses[k] = target_.cooled(particles_.totals[place], 1);
    }
  }

 private:
  Index dimension() const { return target_.prior().mean.size(); }
  Index all_chains() const { return (kPilotSize + options_.runs) * options_.chains; }

  // The particles of the pilot, which is group 0, or of a run.
  Range group(Index number) const {
    const Index size = options_.chains * options_.length;
    return {number == 0 ? 0 : (kPilotSize + number - 1) * size, (kPilotSize + number) * size};
  }

  // Each column is made from a random stream of its own.
  template <class Make>
  Matrix random_columns(Index count, const Make& make) {
    ++key_.sweep;
    Matrix columns(dimension(), count);
    runtime_.for_each(split_evenly(count, 100 * dimension() + 500), [&](Range range) {
      for (Index k = range.begin; k < range.end; ++k) {
        Stream stream(key_, 0, static_cast<std::uint64_t>(k));
        columns.col(k) = make(k, stream);
      }
    });
    return columns;
  }

  Particles evaluated(Matrix points) const {
    Particles made(0, points.cols());
    made.totals = target_.totals(points).unaryExpr(
        [](double total) { return std::isnan(total) ? HUGE_VAL : total; });
    made.origins.setZero();
    if (origin_) {
      made.origins = origin_->surprises(points, runtime_).array() - prior_surprise_;
      for (Index k = 0; k < points.cols(); ++k) made.origins[k] -= penalty(points, k);
    }
    made.points = std::move(points);
    return made;
  }

  double penalty(const Matrix& points, Index k) const {
    const NormalPrior& prior = target_.prior();
    return prior.precision.dot((points.col(k) - prior.mean).cwiseAbs2()) / 2;
  }

  // One for each chain.
  Matrix draws_from(const Envelopes& law) {
    const Matrix round = random_columns(
        all_chains(), [&](Index /*k*/, Stream& stream) { return law.parts.front().draw(stream); });
    Stream stream(key_, 3);
    return law.scatter(round, stream, runtime_);
  }

  Matrix prior_draws() {
    const auto normal = [&](Index /*k*/, Stream& stream) {
      return normal_vector(dimension(), stream);
    };
    return envelope_of(target_.prior()).from_round(random_columns(all_chains(), normal), runtime_);
  }

  Particles first_particles() {
    Particles all(dimension(), all_chains() * options_.length);
    for (Index state = 0; state < options_.length; ++state) {
      const Particles some = evaluated(origin_ ? draws_from(*origin_) : prior_draws());
      for (Index k = 0; k < all_chains(); ++k) all.set(k * options_.length + state, some, k);
    }
    return all;
  }

  // Minus the log of a stage's density over the prior's.
  double energy(const Particles& particles, Index k, double share) const {
    if (share == 0) return particles.origins[k];
    if (!origin_) return target_.cooled(particles.totals[k], share);
    return share * target_.cooled(particles.totals[k], 1) + (1 - share) * particles.origins[k];
  }

  Vector log_weights(Range range, double next) const {
    Vector logs(range.size());
    for (Index k = range.begin; k < range.end; ++k) {
      logs[k - range.begin] = energy(particles_, k, share_) - energy(particles_, k, next);
    }
    return logs;
  }

  // A particle that the loss rules out is lost at any temperature, so it does not count.
  double next_share() const {
    const Range pilot = group(0);
    const auto alive = particles_.totals.head(pilot.size()).array().isFinite().count();
    if (alive == 0) throw std::range_error("every draw from the prior has an infinite loss");
    const auto keeps_enough = [&](double log_step) {
      const Vector weights = relative_weights(log_weights(pilot, share_ + std::exp(log_step)));
      return weights.sum() * weights.sum() >=
             kEffectiveShare * static_cast<double>(alive) * weights.squaredNorm();
    };
    // An origin's tails may be too light in ways that the pilot has not seen. The weights have a
    // finite variance regardless if a step goes at most half of the remaining way.
    const double left = 1 - share_;
    const bool may_finish = !origin_ || left < kLastStep;
    const double longest = std::log(may_finish ? left : left / 2);
    const double found = bisect(-700, longest, 18, keeps_enough);
    return may_finish && found == longest ? 1 : share_ + std::exp(found);
  }

  // Systematic resampling within each group. It also adds the stage to each run's evidence.
  Particles resampled(const Vector& logs) {
    Particles starts(dimension(), all_chains());
    Stream stream(key_, 1);
    for (Index number = 0; number <= options_.runs; ++number) {
      const Range range = group(number);
      const Vector own = logs.segment(range.begin, range.size());
      if (!std::isfinite(own.maxCoeff())) throw std::range_error("a run has lost every particle");
      const Vector weights = relative_weights(own);
      if (number > 0) log_evidence_[number - 1] += own.maxCoeff() + std::log(weights.mean());
      const Index count = range.size() / options_.length;
      const double spacing = weights.sum() / static_cast<double>(count);
      double ahead = weights[0] - spacing * stream.uniform();
      Index from = 0;
      for (Index k = 0; k < count; ++k, ahead -= spacing) {
        while (ahead < 0 && from + 1 < range.size()) ahead += weights[++from];
        starts.set(range.begin / options_.length + k, particles_, range.begin + from);
      }
    }
    return starts;
  }

  // Jumps take turns with moves. Slow moves are repeated between the states that are kept.
  void grow_chains(Particles now, const Envelopes& guesses) {
    Matrix round = envelope_.to_round(now.points, runtime_);
    double jumped = 0;
    for (Index state = 0; state < options_.length; ++state) {
      double renewed = 0;
      if (state % (jumped > kUsefulJumps ? 2 : 4) == 0) {
        renewed = jumped = jump_chains(now, guesses);
        round = envelope_.to_round(now.points, runtime_);
      }
      for (int moves = 0; renewed < kRenewal && moves < kMostThinning; ++moves) {
        renewed += move_chains(now, round);
      }
      for (Index k = 0; k < all_chains(); ++k) particles_.set(k * options_.length + state, now, k);
    }
  }

  // Metropolis's test of each chain's proposal, which is reversible under a law whose surprise it
  // raises by `rises`. Returns the share of the pilot's that passed.
  template <class Accepted>
  double accept(Particles& now, Matrix points, const Vector& rises, const Accepted& accepted) {
    const Particles proposed = evaluated(std::move(points));
    const auto height = [&](const Particles& particles, Index k) {
      return energy(particles, k, share_) + penalty(particles.points, k);
    };
    Stream stream(key_, 2);
    const Index pilot = kPilotSize * options_.chains;
    double passed = 0;
    for (Index k = 0; k < all_chains(); ++k) {
      if (!(std::log(stream.uniform()) < height(now, k) - height(proposed, k) + rises[k])) continue;
      now.set(k, proposed, k);
      accepted(k);
      if (k < pilot) passed += 1 / static_cast<double>(pilot);
    }
    return passed;
  }

  // The next two move every chain, and return the share of its position that one forgets.

  // A fresh draw can reach a narrow mode that a guide knows of, and that no small move would find.
  double jump_chains(Particles& now, const Envelopes& law) {
    Matrix points = draws_from(law);
    const Vector rises = law.surprises(points, runtime_) - law.surprises(now.points, runtime_);
    return accept(now, std::move(points), rises, [](Index /*k*/) {});
  }

  double move_chains(Particles& now, Matrix& round) {
    const Matrix moved = random_columns(all_chains(), [&](Index k, Stream& stream) {
      return envelope_.move(round.col(k), step_, stream);
    });
    const Vector rises = Vector::NullaryExpr(all_chains(), [&](Index k) {
      return envelope_.surprise(moved.col(k).squaredNorm()) -
             envelope_.surprise(round.col(k).squaredNorm());
    });
    const double passed = accept(now, envelope_.from_round(moved, runtime_), rises,
                                 [&](Index k) { round.col(k) = moved.col(k); });
    const double forgotten = passed * (1 - std::sqrt(1 - step_ * step_));
    step_ = std::min(kLongestMove, step_ * std::exp(passed - kMoveAcceptance));
    return forgotten;
  }

  const Target& target_;
  const Envelopes* origin_;
  SequentialOptions options_;
  const Runtime& runtime_;
  double prior_surprise_;  // at its mean
  Envelope envelope_;
  SweepKey key_;
  Particles particles_;
  Vector log_evidence_;
  double share_ = 0;
  double step_ = kLongestMove;
  Index stages_ = 0;
};

Envelope temper(Pass pass, const Guide& guide, const Progress& progress, SequentialResult& result) {
  while (!pass.finished()) {
    pass.advance(guide);
    result.path.add(pass.monitored());
    progress(static_cast<Index>(result.path.rows.size()));
  }
  result.first_evidence = pass.log_evidence();
  return pass.pooled_envelope();
}

}  // namespace

SequentialResult sequential_monte_carlo(const Target& target, const Guide& guide,
                                        const SequentialOptions& options, const Runtime& runtime,
                                        const Progress& progress) {
  SequentialResult result;
  Envelopes origin{guide(1)};
  origin.parts.push_back(temper(Pass(target, nullptr, options, runtime), guide, progress, result));
  Pass second(target, &origin, options, runtime);
  auto stages = static_cast<Index>(result.path.rows.size());
  while (!second.finished()) {
    second.advance(guide);
    progress(++stages);
  }
  result.path.rows.pop_back();
  result.path.add(second.monitored());
  second.keep_draws(result);
  return result;
}

}  // namespace qb
