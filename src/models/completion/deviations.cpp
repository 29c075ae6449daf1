#include "models/completion/deviations.h"

#include "math/gaussian_batch.h"

namespace qb::completion {
namespace {

// The numbers are logarithms, so this expects lines to differ by a tenth or more.
constexpr InverseGamma kDeviationPrior{1, 0.01};

Vector within_one(const Vector& step) {
  return step.size() == 0 ? step : Vector(step / std::max(step.lpNorm<Eigen::Infinity>(), 1.0));
}

}  // namespace

Deviations::Deviations(Table values, Vector mean, double variance, NormalPrior prior)
    : values_(std::move(values)),
      mean_(std::move(mean)),
      variance_(variance),
      prior_(std::move(prior)) {}

void Deviations::step(Table sums, double alpha, bool learns, const Runtime& runtime) {
  const Index d = mean_.size();
  if (d == 0) return;
  const Vector precision = Vector::Constant(d, 1 / variance_);
  const RidgePrior ridge{d, mean_.data(), precision.data(), alpha};
  objective_ = runtime.sum(split_evenly(sums.rows(), 64 * d * d, kMaxLanes), 0.0, [&](Range lines) {
    for (Index i = lines.begin; i < lines.end; ++i) {
      for (Index a = 0; a < d; ++a) {
        double& target = sums(i, packed_size(d) + a);
        target = -target;
        for (Index b = 0; b < d; ++b) target += sums(i, packed_at(a, b)) * values_(i, b);
      }
    }
    const double log_det = solve_ridges(sums, lines, ridge, nullptr, runtime.isa());
    for (Index i = lines.begin; i < lines.end; ++i) {
      const auto step = row_of(sums, i).segment(packed_size(d), d) - row_of(values_, i);
      row_of(values_, i) += step / std::max(step.lpNorm<Eigen::Infinity>(), 1.0);
    }
    return (log_det + static_cast<double>(lines.size() * d) * std::log(variance_)) / 2;
  });
  if (learns) learn_law(sums, runtime);
  for (Index i = 0; i < values_.rows(); ++i) objective_ += penalty(i);
  objective_ = runtime.merged(objective_) + mean_penalty() + kDeviationPrior.rate / variance_ +
               kDeviationPrior.shape * std::log(variance_);
}

// Lines with few cells follow the mean and say little of it, so EM would crawl. Both steps count
// only the share of each line that its own cells resolve (MacKay 1992).
void Deviations::learn_law(const Table& moments, const Runtime& runtime) {
  const Index d = mean_.size();
  Table followed(values_.rows(), packed_size(d));
  Vector sums = Vector::Zero(packed_size(d + 1));
  for (Index i = 0; i < values_.rows(); ++i) {
    const double* line = moments.row(i) + packed_size(d);
    for (Index a = 0, k = 0; a < d; ++a) {
      for (Index b = 0; b <= a; ++b, ++k) {
        followed(i, k) = (moments(i, k) - line[a] * line[b]) / variance_;
        sums[k] += (a == b ? 1 : 0) - followed(i, k);
      }
      sums[packed_size(d) + a] += line[a] - mean_[a];
    }
  }
  merge(sums, runtime);
  Matrix resolved = unpack(sums.data(), d);
  const double count = resolved.trace();
  resolved.diagonal() += variance_ * prior_.precision;
  const Vector step = within_one(solve_positive(
      resolved, sums.segment(packed_size(d), d) - variance_ * prior_.gradient(mean_)));
  mean_ += step;
  double squares = 0;
  for (Index i = 0; i < values_.rows(); ++i) {
    for (Index a = 0; a < d; ++a) {
      for (Index b = 0; b < d; ++b) values_(i, a) += followed(i, packed_at(a, b)) * step[b];
    }
    squares += (row_of(values_, i) - mean_).squaredNorm();
  }
  variance_ =
      (2 * kDeviationPrior.rate + runtime.merged(squares)) / (2 * kDeviationPrior.shape + count);
}

void Deviations::shift(const Vector& by) {
  mean_ += by;
  for (Index i = 0; i < values_.rows(); ++i) row_of(values_, i) += by;
}

void Deviations::draw_law(bool free, const Take& take) {
  const auto lines = static_cast<double>(values_.rows());
  const Vector totals = sum_rows(values_, {0, values_.rows()});
  for (Index a = 0; free && a < mean_.size(); ++a) {
    const double precision = prior_.precision[a] + lines / variance_;
    mean_[a] = (prior_.precision[a] * prior_.mean[a] + totals[a] / variance_) / precision +
               take.normal() / std::sqrt(precision);
  }
  double squares = 0;
  for (Index i = 0; i < values_.rows(); ++i) squares += (row_of(values_, i) - mean_).squaredNorm();
  Variance drawn(kDeviationPrior, variance_);
  drawn.update(lines * static_cast<double>(mean_.size()), squares, take);
  variance_ = 1 / drawn.precision();
}

double Deviations::penalty(Index line) const {
  return (row_of(values_, line) - mean_).squaredNorm() / (2 * variance_);
}

void Deviations::archive(Archive archive, int axis) {
  archive("mean", mean_)("variance", variance_).lines("values", axis, values_);
}

}  // namespace qb::completion
