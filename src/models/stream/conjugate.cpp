#include "models/stream/conjugate.h"

#include <limits>

#include "math/special.h"

namespace qb::stream {
namespace {

// The prior on the number of components falls as this power of it.
constexpr double kCountPower = 6;

// Centres spread over three times as widely as their points, or one cluster could pass for many.
constexpr double kMostLogRatio = -2.5;

constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();
constexpr double kImpossible = -1e200;

// Of a packed positive definite matrix, which it overwrites.
double packed_log_determinant(double* a, Index order) {
  double product = 1;
  double total = 0;
  for (Index i = 0; i < order; ++i) {
    double* row = a + packed_size(i);
    for (Index j = 0; j < i; ++j) {
      const double* above = a + packed_size(j);
      row[j] = (row[j] - dot(row, above, j)) * above[j];
    }
    const double pivot = std::max(row[i] - dot(row, row, i), 1e-14);
    row[i] = 1 / std::sqrt(pivot);
    product *= pivot;
    if (i % 8 == 7) total += std::log(std::exchange(product, 1));
  }
  return total + std::log(product);
}

}  // namespace

// The mixture has a finite number of components, and uniform weights (Miller and Harrison 2018).
// Unlike a Dirichlet process, it does not expect ever more clusters as the points grow.
Conjugate::Conjugate(Index columns, double points, Index most_clusters)
    : columns_(columns),
      small_log_gammas_(std::min<std::size_t>(static_cast<std::size_t>(points), 1000) + 1),
      spread_(packed_size(columns)) {
  for (Index clusters = 0; clusters <= most_clusters; ++clusters) {
    const Index least = std::max<Index>(clusters, 1);
    const auto k = static_cast<double>(clusters);
    const auto first = static_cast<double>(least);
    double term = 1;
    double sum = 0;
    for (Index components = least; components <= most_clusters; ++components) {
      const auto all = static_cast<double>(components);
      sum += term;
      term *=
          std::pow(all / (all + 1), kCountPower) * (all + 1) / (all + 1 - k) * all / (all + points);
    }
    log_count_weights_.push_back(-kCountPower * std::log(first) + log_gamma(first + 1) +
                                 log_gamma(first) - log_gamma(first + points) + std::log(sum));
  }
}

double Conjugate::freedom() const { return static_cast<double>(columns_) - 1 + prior_points_; }

double Conjugate::log_gammas(double count) {
  double unkept = kUnknown;
  double& known = count < static_cast<double>(small_log_gammas_.size())
                      ? small_log_gammas_[static_cast<std::size_t>(count)]
                      : unkept;
  if (!std::isnan(known)) return known;
  double total = log_gamma(count + 1);
  for (Index j = 0; j < columns_; ++j) {
    total += log_gamma((freedom() + count - static_cast<double>(j)) / 2);
  }
  return known = total;
}

void Conjugate::set(const Hyper& hyper) {
  const double points = std::exp(hyper[columns_ + 1]);
  if (points != std::exchange(prior_points_, points)) {
    std::fill(small_log_gammas_.begin(), small_log_gammas_.end(), kUnknown);
  }
  prior_spread_ = prior_points_ * hyper.head(columns_).array().exp();
  prior_count_ = std::exp(hyper[columns_]);
  log_prior_volume_ = (freedom() * prior_spread_.array().log().sum() +
                       static_cast<double>(columns_) * hyper[columns_]) /
                          2 -
                      log_gammas(0);
}

double Conjugate::log_count_weight(Index clusters) const {
  return clusters > most_clusters() ? kImpossible : log_count_weights_[clusters];
}

void Conjugate::fill_spread(const Sums& sums) {
  const double* sum = sums.data() + 1;
  const double* squares = sum + columns_;
  const double shrink = 1 / (prior_count_ + sums[0]);
  for (Index i = 0, k = 0; i < columns_; ++i) {
    for (Index j = 0; j <= i; ++j, ++k) spread_[k] = squares[k] - sum[i] * shrink * sum[j];
    spread_[k - 1] += prior_spread_[i];
  }
}

double Conjugate::score(const Sums& sums) {
  fill_spread(sums);
  return log_prior_volume_ + log_gammas(sums[0]) -
         (static_cast<double>(columns_) * std::log(prior_count_ + sums[0]) +
          (freedom() + sums[0]) * packed_log_determinant(spread_.data(), columns_)) /
             2;
}

double Conjugate::score(const Sums& sums, const Sums& more) {
  joined_ = sums + more;
  return score(joined_);
}

Component Conjugate::predictive(const Sums& sums) {
  fill_spread(sums);
  const double count = prior_count_ + sums[0];
  const double left = prior_points_ + sums[0];
  return {sums[0], left, sums.segment(1, columns_) / count,
          unpack(spread_.data(), columns_) * ((count + 1) / (count * left))};
}

// The columns' variances share a level, so that no one of them is trusted to be tiny. Many columns
// must be able to do without their correlations, or tiny clusters would stand in for a round one.
double log_hyper_prior(const Hyper& hyper) {
  const Index columns = hyper.size() - 2;
  const double ratio = hyper[columns];
  const double points = hyper[columns + 1];
  if (hyper.minCoeff() < -20 || ratio > kMostLogRatio || points < 0 || points > 12) {
    return kImpossible;
  }
  const double level = hyper.head(columns).mean();
  const auto width = static_cast<double>(std::max<Index>(columns, 2));
  return -(hyper.head(columns).array() - level).square().sum() / 2 - std::pow(level + 1, 2) / 8 -
         std::pow(ratio - level, 2) / 2 - 8 * std::pow(points - std::log(width), 2) / width;
}

}  // namespace qb::stream
