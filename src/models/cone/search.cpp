#include "models/cone/search.h"

namespace qb::cone {
namespace {

// A sharp edge gives no sign of where it is from afar. So the noise starts at this part of a
// typical share, and once that has settled its variance falls by a factor in each round.
constexpr double kFirstNoise = 0.1;
constexpr double kCooling = 4;
constexpr int kHotRounds = 5;

constexpr double kFullPace = 0.8;
constexpr int kMostRounds = 20;
constexpr int kClimbsInRound = 2;

// In nats for each unknown, of which chance alone gives a half.
constexpr double kSettledGain = 0.02;

// Rows that no cone fits pull the facets to and fro. A search that never gains less than the first
// has failed, and one that gains more than the second is given up.
constexpr double kUnsettled = 2;
constexpr double kLost = 1e4;

double median_variance(const Table& covariances) {
  std::vector<double> variances(covariances.rows());
  for (Index r = 0; r < covariances.rows(); ++r)
    variances[r] = covariances(r, r % covariances.cols());
  const auto middle = variances.begin() + covariances.rows() / 2;
  std::nth_element(variances.begin(), middle, variances.end());
  return *middle;
}

class Rounds {
 public:
  Rounds(const Estimates& estimates, const Profiles& profiles, const Matrix& free,
         const Runtime& runtime)
      : profiles_(profiles),
        free_(free),
        runtime_(runtime),
        rows_(estimates, runtime),
        tight_{Matrix::Identity(rank(), rank()), Matrix(rank(), rank() * rank()), Vector(rank()),
               Vector(rank())},
        tilts_(Matrix::Zero(rank(), rank())),
        paces_(Vector::Ones(rank())),
        by_chance_(static_cast<double>(rank() + 1) / static_cast<double>(estimates.shares.rows())) {
    const auto count = static_cast<double>(estimates.shares.rows());
    const Vector sums = sum_rows(estimates.shares, {0, estimates.shares.rows()});
    for (Index k = 0; k < rank(); ++k)
      priors_.push_back({std::log(std::max(sums[k], 1.0) / count), -1});
  }

  // Returns the gain for each unknown.
  double take(double inflation) {
    rows_.turn(tight_.map, inflation);
    rows_.propagate(priors_);
    const Profiles turned{times(profiles_.means, dual(tight_.map), runtime_), profiles_.sds};
    Matrix step = Matrix::Identity(rank(), rank());
    Vector gains = Vector::Zero(rank());
    runtime_.run(rank(), [&](Index k) {
      Facet facet(k, rows_.cavities(k), turned, free_.col(k), priors_[k], runtime_.isa());
      for (int done = 0; done < kClimbsInRound; ++done) gains[k] += facet.climb();
      step.col(k) += damped(k, facet.tilt());
      priors_[k] = facet.prior();
      tight_.covariances.middleCols(k * rank(), rank()) = facet.covariance();
      tight_.zeros[k] = priors_[k].zero_chance() - by_chance_;
      tight_.thinning[k] = facet.thinning();
    });
    advance(step);
    const bool finite = tight_.map.allFinite() && tight_.covariances.allFinite();
    return finite ? gains.sum() / static_cast<double>(free_.size()) : kLost;
  }

  const Tight& tight() const { return tight_; }

 private:
  Index rank() const { return free_.rows(); }

  // Facets that move at once can overshoot each other, so one that turns back slows down.
  Vector damped(Index k, const Vector& tilt) {
    const bool turned = tilt.dot(tilts_.col(k)) < 0;
    paces_[k] = std::min(paces_[k] * (turned ? 0.5 : 1.25), kFullPace);
    tilts_.col(k) = tilt;
    return paces_[k] * tilt;
  }

  // The profiles go back to sums of 1, so that a line's shares still add up to 1.
  void advance(Matrix step) {
    const Vector sums = dual(step).colwise().sum();
    for (Index k = 0; k < rank(); ++k) {
      step.col(k) *= sums[k];
      priors_[k].log_mean += std::log(sums[k]);
    }
    rows_.stretch(sums);
    tight_.map = product(tight_.map, step);
  }

  const Profiles& profiles_;
  const Matrix& free_;
  const Runtime& runtime_;
  RowShares rows_;
  Tight tight_;
  Matrix tilts_;  // the last of each facet
  Vector paces_;
  double by_chance_;  // the share of the lines that any tight facet touches
  std::vector<SharePrior> priors_;
};

}  // namespace

std::optional<Tight> search(const Estimates& estimates, const Profiles& profiles,
                            const Matrix& free, double dispersion, const Runtime& runtime) {
  Rounds rounds(estimates, profiles, free, runtime);
  const double first_noise = kFirstNoise / static_cast<double>(free.rows());
  double inflation = first_noise * first_noise / median_variance(estimates.covariances);
  if (!std::isfinite(inflation)) return std::nullopt;
  for (int done = 0; done < kHotRounds && inflation > dispersion; ++done) {
    if (rounds.take(inflation) < kSettledGain) break;
  }
  while (inflation > dispersion) {
    if (rounds.take(inflation) >= kLost) return std::nullopt;
    inflation /= kCooling;
  }
  std::optional<Tight> calmest;
  double least = kUnsettled;
  for (int done = 0; done < kMostRounds && least > kSettledGain; ++done) {
    const double gain = rounds.take(dispersion);
    if (gain >= kLost) break;
    if (gain < least) calmest = rounds.tight();
    least = std::min(least, gain);
  }
  return calmest;
}

}  // namespace qb::cone
