// Normal clusters whose means and covariances are integrated out, on standardised columns.
#pragma once

#include "models/stream/sketch.h"

namespace qb::stream {

// The count, the sum and the packed sum of squares of some points, in one vector.
using Sums = Vector;

// What is learnt of the clusters in general, as logarithms: the typical variance of each column
// within a cluster; the ratio of that to the variance between centres; and how many points the
// typical variances are worth beside a cluster's own.
using Hyper = Vector;

// Student's t, with its share of the points.
struct Component {
  double size;
  double freedom;
  Vector centre;
  Matrix scale;
};

class Conjugate {
 public:
  Conjugate(Index columns, double points, Index most_clusters);

  Index columns() const { return columns_; }
  Index most_clusters() const { return static_cast<Index>(log_count_weights_.size()) - 1; }

  void set(const Hyper& hyper);

  // A partition's log posterior is this for its number of clusters, plus a score for each.
  double log_count_weight(Index clusters) const;
  double score(const Sums& sums);
  double score(const Sums& sums, const Sums& more);

  // The law of a further point of the cluster.
  Component predictive(const Sums& sums);

 private:
  double freedom() const;
  double log_gammas(double count);
  void fill_spread(const Sums& sums);

  Index columns_;
  std::vector<double> log_count_weights_;
  std::vector<double> small_log_gammas_;
  Vector prior_spread_;
  double prior_points_ = 0;
  double prior_count_ = 1;
  double log_prior_volume_ = 0;
  Sums joined_;
  Vector spread_;
};

double log_hyper_prior(const Hyper& hyper);

}  // namespace qb::stream
