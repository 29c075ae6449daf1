#include "models/stream/prior.h"

#include "math/special.h"

namespace qb::stream {
namespace {

// The prior on the number of components falls as this power of it.
constexpr double kCountPower = 6;

// Centres spread over three times as widely as their points, or one cluster could pass for many.
constexpr double kMostLogRatio = -2.5;

constexpr double kLeastLog = -20;

}  // namespace

// The mixture has a finite number of components (Miller and Harrison 2018). Unlike a Dirichlet
// process, it does not expect ever more as the points grow. With this concentration a tiny
// component pays as much for its centre as a large one, so that tails do not break into single
// points.
CountPrior open_count(double points, Index most, Index columns) {
  CountPrior prior{{}, 1 + static_cast<double>(columns) / 2};
  for (Index seen = 0; seen <= most; ++seen) {
    Eigen::ArrayXd terms(most + 1 - std::max<Index>(seen, 1));
    for (Index k = 0; k < terms.size(); ++k) {
      const auto all = static_cast<double>(most - k);
      const double total = prior.concentration * all;
      terms[k] = -kCountPower * std::log(all) + log_gamma(all + 1) -
                 log_gamma(all + 1 - static_cast<double>(seen)) + log_gamma(total) -
                 log_gamma(total + points);
    }
    prior.log_weights.push_back(log_total(terms));
  }
  return prior;
}

// With a concentration above half a component's unknowns, spare components share a group's points
// and do not dwindle to one each (Rousseau and Mengersen 2011).
CountPrior fixed_count(Index count, Index columns) {
  CountPrior prior{std::vector<double>(count + 1, kImpossible),
                   2 * static_cast<double>(columns + 1)};
  prior.log_weights.back() = 0;
  return prior;
}

// The columns' variances share a level, so that no one of them is trusted to be tiny. Many columns
// must be able to do without their correlations, or tiny components would stand in for a round one.
double log_hyper_prior(const Hyper& hyper) {
  const Index columns = hyper.size() - 2;
  const double ratio = hyper[columns];
  const double points = hyper[columns + 1];
  if (hyper.minCoeff() < kLeastLog || ratio > kMostLogRatio || points < 0 || points > 12) {
    return kImpossible;
  }
  const double level = hyper.head(columns).mean();
  const auto width = static_cast<double>(std::max<Index>(columns, 2));
  return -(hyper.head(columns).array() - level).square().sum() / 2 - std::pow(level + 1, 2) / 8 -
         std::pow(ratio - level, 2) / 2 - 8 * std::pow(points - std::log(width), 2) / width;
}

Hyper guess_hyper(const Sketch& totals) {
  const Index columns = totals[0].mean.size();
  Hyper hyper(columns + 2);
  for (Index j = 0; j < columns; ++j) {
    double scatter = 0.01;
    double freedom = 0.01;
    for (const Blob& total : totals) {
      if (!total.is_point()) scatter += total.scatter[packed_at(j, j)];
      freedom += total.count - 1;
    }
    hyper[j] = std::max(std::log(std::max(scatter, 0.01) / freedom), kLeastLog + 1);
  }
  hyper[columns] = std::min(hyper.head(columns).mean(), kMostLogRatio - 0.1);
  hyper[columns + 1] = std::log(static_cast<double>(columns + 1));
  return hyper;
}

}  // namespace qb::stream
