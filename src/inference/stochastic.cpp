#include "inference/stochastic.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace qb {
namespace {

// Unbiased gradients of the energy from minibatches. The loss's gradient at an anchor near the
// mean is known in full, so a batch has only the difference to estimate.
class Gradients {
 public:
  Gradients(const Target& target, Index batch_size)
      : target_(target), batch_(batch_size < target.terms() ? batch_size : 0) {}

  void anchor(const Vector& x) {
    if (batch_.empty()) return;
    anchor_ = x;
    anchor_gradient_ = target_.loss(x, nullptr).gradient;
  }

  void draw_batch(Stream& stream) {
    if (batch_.empty()) return;
    for (Index& term : batch_) term = stream.below(target_.terms());
    correction_ = anchor_gradient_ - weight() * target_.loss(anchor_, &batch_).gradient;
  }

  Vector at(const Vector& x) const {
    const Evaluation loss = target_.loss(x, batch_.empty() ? nullptr : &batch_);
    if (!std::isfinite(loss.value)) throw std::range_error("the loss is infinite at a draw");
    if (batch_.empty()) return loss.gradient + target_.prior().gradient(x);
    return weight() * loss.gradient + correction_ + target_.prior().gradient(x);
  }

 private:
  double weight() const {
    return static_cast<double>(target_.terms()) / static_cast<double>(batch_.size());
  }

  const Target& target_;
  std::vector<Index> batch_;
  Vector anchor_;
  Vector anchor_gradient_;
  Vector correction_;
};

// Shortens a step that a rare, huge gradient would carry too far.
Vector limited(const Vector& step, double most) {
  return step * std::min(1.0, most / std::max(step.norm(), 1e-300));
}

// Natural gradient steps from mirrored pairs of draws. For a Gaussian target their noise vanishes
// at the optimum.
class Stepper {
 public:
  Stepper(const Gaussian& start, const Family& family) : family_(family), start_(start), q_(start) {
    if (full()) return;
    scales_ = family.scales(solve_positive(product(start.root, start.root.transpose()),
                                           Matrix::Identity(start.root.rows(), start.root.rows())));
    q_.root = family.basis * scales_.asDiagonal();
  }

  const Gaussian& state() const { return q_; }

  // Returns the gradient in the mean, shortened as the step was.
  Vector step(const Gradients& gradients, double rate, Stream& stream) {
    const auto d = static_cast<double>(q_.mean.size());
    const Vector noise = normal_vector(q_.mean.size(), stream);
    const Vector offset = times(q_.root, noise);
    const Vector up = gradients.at(q_.mean + offset);
    const Vector down = gradients.at(q_.mean - offset);
    const Vector misfit = transposed_times(q_.root, (up - down) / 2) - noise;
    const Matrix& whitener = full() ? q_.root : start_.root;
    const Vector move = transposed_times(whitener, rate * (up + down) / 2);
    q_.mean -= times(whitener, limited(move, 1));
    Vector slope = (up + down) / (2 * std::max(1.0, move.norm()));
    if (full()) {
      const Vector change = limited(rate / (d + 2) * misfit, 0.25 / noise.norm());
      q_.root -= outer_product(times(q_.root, change), noise) + outer_product(offset, change);
      return slope;
    }
    Vector change = (rate / 4 * misfit.cwiseProduct(noise)).cwiseMin(0.5).cwiseMax(-0.5);
    if (family_.kind == Family::Kind::isotropic) change.setConstant(change.mean());
    scales_.array() *= (-change.array()).exp();
    q_.root = family_.basis * scales_.asDiagonal();
    return slope;
  }

 private:
  bool full() const { return family_.kind == Family::Kind::full; }

  const Family& family_;
  const Gaussian& start_;
  Gaussian q_;
  Vector scales_;
};

// A round's average, with its standard deviations for judging the error.
struct Round {
  Vector mean;
  Vector sd;
  Vector slope;  // the gradient in the mean, along the columns of the root
};

// Steps that are too short to move the mean leave the rounds alike too. At an optimum, though, the
// gradients cancel: a slope of s means that the mean is about s standard deviations from it.
bool is_level(const std::vector<Round>& rounds, double tolerance) {
  constexpr double kSlack = 0.25;
  const std::size_t first = rounds.size() / 2;
  Vector sum = Vector::Zero(rounds[0].slope.size());
  for (std::size_t k = first; k < rounds.size(); ++k) sum += rounds[k].slope;
  return sum.cwiseAbs().maxCoeff() / static_cast<double>(rounds.size() - first) <
         kSlack + tolerance;
}

// The largest standard error, from the later half of the rounds, of a mean or a standard deviation.
double standard_error(const std::vector<Round>& rounds) {
  const auto first = static_cast<Index>(rounds.size() / 2);
  const Index count = static_cast<Index>(rounds.size()) - first;
  if (count < 8) return std::numeric_limits<double>::infinity();
  const Index d = rounds[0].mean.size();
  Matrix values(2 * d, count);
  for (Index k = 0; k < count; ++k) {
    values.col(k).head(d) = rounds[first + k].mean.cwiseQuotient(rounds.back().sd);
    values.col(k).tail(d) = rounds[first + k].sd.cwiseQuotient(rounds.back().sd);
  }
  const Vector centre = values.rowwise().mean();
  return (values.colwise() - centre).rowwise().norm().maxCoeff() /
         std::sqrt(static_cast<double>(count * (count - 1)));
}

double objective_estimate(const Target& target, const Gaussian& q, const Vector& noise) {
  const Vector offset = times(q.root, noise);
  const double energy = target.energy(q.mean + offset).value + target.energy(q.mean - offset).value;
  return (energy - noise.squaredNorm() - log_determinant(product(q.root, q.root.transpose()))) / 2;
}

}  // namespace

Approximated stochastic_vb(const Target& target, const Gaussian& start, const Family& family,
                           const StochasticOptions& options, const Progress& progress) {
  const Index d = start.mean.size();
  const Index steps = 100 + 4 * d;
  Gradients gradients(target, options.batch_size);
  Stepper stepper(start, family);
  Approximated result{stepper.state(), {}};
  std::vector<Round> rounds;
  Stream fixed({options.seed, 0, 0}, 0);
  // The same draws in every round make the trace smooth.
  const Vector probe = normal_vector(d, fixed);
  for (Index done = 1; done <= options.rounds.iterations && !result.run.converged; ++done) {
    Stream stream({options.seed, 0, static_cast<std::uint64_t>(done)}, 0);
    const double rate = 0.15 / std::sqrt(1 + static_cast<double>(done - 1) / 2);
    gradients.anchor(result.posterior.mean);
    Gaussian sum{Vector::Zero(d), Matrix::Zero(d, d)};
    Vector slope = Vector::Zero(d);
    for (Index step = 0; step < steps; ++step) {
      gradients.draw_batch(stream);
      slope += stepper.step(gradients, rate, stream) / static_cast<double>(steps);
      sum.mean += stepper.state().mean / static_cast<double>(steps);
      sum.root += stepper.state().root / static_cast<double>(steps);
    }
    if (!sum.mean.allFinite()) throw std::range_error("a gradient is not finite");
    // Weights that grow as the cube of the round forget the start.
    const double share = 4 / static_cast<double>(done + 3);
    result.posterior.mean += share * (sum.mean - result.posterior.mean);
    result.posterior.root += share * (sum.root - result.posterior.root);
    rounds.push_back({sum.mean, sum.root.rowwise().norm(), transposed_times(sum.root, slope)});
    const double error = standard_error(rounds);
    result.run.trace.add(
        {{"objective", objective_estimate(target, result.posterior, probe)}, {"error", error}});
    result.run.converged =
        error < options.rounds.tolerance && is_level(rounds, options.rounds.tolerance);
    progress(done);
  }
  return result;
}

}  // namespace qb
