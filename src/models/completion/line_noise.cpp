#include "models/completion/line_noise.h"

#include "math/scale_density.h"

namespace qb::completion {

LineNoise::LineNoise(const std::vector<double>& counts, double lines, int axis, Kind kind,
                     Runtime runtime)
    : counts_(&counts),
      lines_(lines),
      axis_(axis),
      runtime_(std::move(runtime)),
      weights_(Vector::Ones(kind == Kind::even ? 0 : static_cast<Index>(counts.size()))),
      least_step_(kind == Kind::mild       ? kMildStep
                  : kind == Kind::moderate ? kModerateStep
                                           : 0) {
  for (Index i = 0; i < weights_.size(); ++i) ++lines_with_count_[counts[i]];
}

double LineNoise::weighted_sum(const Vector& values) const {
  return runtime_.merged(uneven() ? weights_.dot(values) : values.sum());
}

// Minus the log likelihood of k, with the weights integrated out.
double LineNoise::cost(double alpha, const Vector& errors, double k) const {
  double total = runtime_.sum(split_evenly(errors.size(), 128), 0.0, [&](Range lines) {
    double part = 0;
    for (Index i = lines.begin; i < lines.end; ++i) {
      part += (k + alpha * (*counts_)[i] / 2) * std::log(k + errors[i] / 2);
    }
    return part;
  });
  const double constant = std::lgamma(k) - k * std::log(k);
  for (const auto& [count, lines] : lines_with_count_) {
    total += lines * (constant - std::lgamma(k + alpha * count / 2));
  }
  return runtime_.merged(total);
}

void LineNoise::update(double alpha, const Vector& errors, const Take& take) {
  objective_ = cost(alpha, errors, shape());
  const auto moves = [&](int by, double allowance) {
    if (step_ + by < least_step_ || step_ + by > kLastStep) return false;
    const double there = cost(alpha, errors, shape_at(step_ + by));
    if (there >= objective_ + allowance) return false;
    step_ += by;
    objective_ = there;
    return true;
  };
  if (take.is_draw()) {
    const int by = take.stream().uniform() < 0.5 ? -1 : 1;
    moves(by, -std::log(take.stream().uniform()));
  } else {
    const int by = moves(1, 0) ? 1 : -1;
    while (moves(by, 0)) {
    }
  }
  update_weights(alpha, errors, shape(), take);
  objective_ -= weighted_sum(errors) / 2;
}

double LineNoise::trade_with(const Variance& shared, const Take& take) {
  const ScaleDensity density{shared.prior().shape - lines_ * shape(),
                             shared.prior().rate * shared.precision(), 0,
                             shape() * runtime_.merged(weights_.sum())};
  const double factor = std::exp(take.is_draw() ? density.move(0, take.stream()) : density.mode());
  weights_ /= factor;
  return factor;
}

void LineNoise::update_weights(double alpha, const Vector& errors, double shape, const Take& take) {
  for (Index i = 0; i < weights_.size(); ++i) {
    const double informed = shape + alpha * (*counts_)[i] / 2;
    weights_[i] = take.gamma(informed) / (shape + errors[i] / 2);
  }
}

void LineNoise::archive(Archive& archive) {
  archive("step", step_)("objective", objective_);
  if (uneven()) archive.lines("weights", axis_, weights_);
}

}  // namespace qb::completion
