#include "models/cone/facet.h"

#include "math/product.h"

namespace qb::cone {
namespace {

// A profile's entry may be this many standard deviations below 0 at no cost.
constexpr double kNegativeSlack = 2;

// One round's tilt changes a typical share by at most this part, since all facets move at once.
constexpr double kLongestTilt = 0.3;
constexpr int kHalvings = 8;

}  // namespace

Facet::Facet(Index k, Cavities rows, const Profiles& profiles, Vector free, const SharePrior& prior,
             Isa isa)
    : k_(k),
      rows_(std::move(rows)),
      profiles_(profiles),
      free_(std::move(free)),
      isa_(isa),
      sizes_(Vector::Zero(rank())),
      point_(Vector::Zero(rank() + 2)) {
  point_[rank()] = prior.log_mean;
  point_[rank() + 1] = prior.zero_log_odds;
  const auto count = static_cast<double>(rows_.means.rows());
  for (Index i = 0; i < rows_.means.rows(); ++i) {
    for (Index l = 0; l < rank(); ++l) sizes_[l] += std::clamp(rows_.means(i, l), 0.0, 1.0) / count;
  }
  for (Index l = 0; l < rank(); ++l) sizes_[l] = std::max(sizes_[l], 1 / (count * count));
}

Facet::Shares Facet::shares_at(const Vector& point) const {
  Shares shares{Vector(rows_.means.rows()), Vector(rows_.means.rows())};
  for (Index i = 0; i < rows_.means.rows(); ++i) {
    const double variance = rows_.covariances(i, k_);
    const double stretch = 1 + dot(point.data(), rows_.covariances.row(i), rank()) / variance;
    shares.centres[i] = rows_.means(i, k_) + dot(point.data(), rows_.means.row(i), rank());
    shares.variances[i] = variance * std::max(stretch * stretch, 0.25);
  }
  return shares;
}

// It includes the log odds' prior, which is that of a uniform chance.
double Facet::penalty(const Vector& point, Vector* slope, Matrix* curvature) const {
  const double odds = std::exp(point[rank() + 1]);
  double total = 2 * std::log1p(odds) - point[rank() + 1];
  if (slope) (*slope)[rank() + 1] += (1 - odds) / (1 + odds);
  for (Index j = 0; j < profiles_.means.rows(); ++j) {
    const double* means = profiles_.means.row(j);
    const double* sds = profiles_.sds.row(j);
    for (Index l = 0; l < rank(); ++l) {
      const double below = point[l] * means[k_] - means[l] - kNegativeSlack * sds[l];
      if (below <= 0 || free_[l] == 0) continue;
      const double precision = 1 / (sds[l] * sds[l]);
      total += below * below * precision / 2;
      if (!slope) continue;
      (*slope)[l] -= below * means[k_] * precision;
      (*curvature)(l, l) += means[k_] * means[k_] * precision;
    }
  }
  return total;
}

Table Facet::scores(const Shares& shares, const Tilted& tilted) const {
  const double rate = std::exp(-prior().log_mean);
  const double chance = prior().zero_chance();
  Table scores(rows_.means.rows(), rank() + 2);
  for (Index i = 0; i < scores.rows(); ++i) {
    const double variance = shares.variances[i];
    const double pull = (tilted.mean[i] - shares.centres[i]) / variance;
    const double spread = (pull * pull + (tilted.variance[i] / variance - 1) / variance) *
                          std::sqrt(variance / rows_.covariances(i, k_));
    for (Index l = 0; l < rank(); ++l) {
      scores(i, l) = free_[l] * (pull * rows_.means(i, l) + spread * rows_.covariances(i, l));
    }
    scores(i, rank()) = rate * tilted.mean[i] - (1 - tilted.zero[i]);
    scores(i, rank() + 1) = tilted.zero[i] - chance;
  }
  return scores;
}

double Facet::longest_step(const Vector& step) const {
  double change = 0;
  for (Index l = 0; l < rank(); ++l)
    change += std::abs(step[l]) * std::max(sizes_[l] / sizes_[k_], 1.0);
  return 1 /
         std::max({1.0, change / kLongestTilt, std::abs(step[rank()]), std::abs(step[rank() + 1])});
}

Matrix Facet::squares_of(const Table& scores) const {
  Table squares(scores.cols(), scores.cols());
  multiply_add(scores.view().transposed(), scores, squares, isa_);
  return to_matrix(squares.view());
}

// Of the log likelihood in the tilt, from the rows in which it is concave.
Matrix Facet::edge_curvature(const Shares& shares, const Tilted& tilted) const {
  Table roots(rows_.means.rows(), rank());
  for (Index i = 0; i < roots.rows(); ++i) {
    const double variance = shares.variances[i];
    const double root = std::sqrt(std::max(variance - tilted.variance[i], 0.0)) / variance;
    for (Index l = 0; l < rank(); ++l) roots(i, l) = free_[l] * root * rows_.means(i, l);
  }
  return squares_of(roots);
}

double Facet::climb() {
  const Shares shares = shares_at(point_);
  const Tilted tilted(shares.centres, shares.variances, prior(), isa_);
  const Table each = scores(shares, tilted);
  Vector slope = sum_rows(each, {0, each.rows()});
  Matrix curvature = Matrix::Zero(rank() + 2, rank() + 2);
  const double before = tilted.log_evidence() - penalty(point_, &slope, &curvature);
  // As much as one row says.
  for (Index l = 0; l < rank(); ++l)
    curvature(l, l) += std::max(std::pow(sizes_[l] / sizes_[k_], 2), 1.0);
  for (Index l = rank(); l < rank() + 2; ++l) curvature(l, l) += 1;
  const Matrix squares = squares_of(each);
  information_ = curvature + squares;
  // The rows' squared scores would mislead a step at a sharp edge, which only a few of them feel.
  curvature.topLeftCorner(rank(), rank()) += edge_curvature(shares, tilted);
  curvature.bottomRightCorner(2, 2) += squares.bottomRightCorner(2, 2);
  const Vector step = solve_positive(curvature, slope);
  double length = longest_step(step);
  for (int halved = 0; halved < kHalvings; ++halved, length /= 2) {
    const Vector next = point_ + length * step;
    const Shares moved = shares_at(next);
    const double after =
        Tilted(moved.centres, moved.variances, prior_at(next), isa_).log_evidence() - penalty(next);
    if (after > before) {
      point_ = next;
      return after - before;
    }
  }
  return 0;
}

Matrix Facet::covariance() const {
  const Matrix inverse = solve_positive(information_, Matrix::Identity(rank() + 2, rank() + 2));
  return Matrix::NullaryExpr(rank(), rank(),
                             [&](Index l, Index m) { return free_[l] * free_[m] * inverse(l, m); });
}

double Facet::thinning() const {
  Vector shares = shares_at(point_).centres;
  const Index count = std::max(shares.size() / 4, std::min<Index>(shares.size() / 2, 20));
  std::nth_element(shares.data(), shares.data() + count, shares.data() + shares.size());
  return shares[count] > 0 ? shares.head(count).cwiseMax(0).mean() / shares[count] : 0;
}

}  // namespace qb::cone
