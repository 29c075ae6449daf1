// A noise level for each row of a side. Its precision is multiplied by a weight that is
// Gamma(k, k), and k is learnt on a grid, so that even noise leaves every weight near 1.
#pragma once

#include <map>

#include "data/cells.h"
#include "models/variance.h"

namespace qb::completion {

class LineNoise {
 public:
  // `mild` holds k at 64 or more: on ratings, freer weights let the steadiest raters drown the
  // rest. `moderate` holds it at 16 or more.
  enum class Kind { even, mild, moderate, free };

  // Even noise has no weights. The runtime merges sums over this axis.
  LineNoise(const Cells& cells, int axis, Kind kind, Runtime runtime)
      : LineNoise(cells.counts(axis), cells.lines(axis), axis, kind, std::move(runtime)) {}

  // Borrows the `counts` of this process's lines. `lines` is their number in all processes.
  LineNoise(const std::vector<double>& counts, double lines, int axis, Kind kind, Runtime runtime);

  bool uneven() const { return weights_.size() > 0; }
  const Vector& weights() const { return weights_; }
  double shape() const { return shape_at(step_); }

  // Ignored under even noise.
  void set_weights(const double* weights) {
    std::copy_n(weights, weights_.size(), weights_.data());
  }

  // The sum over all lines of each one's weight times its value.
  double weighted_sum(const Vector& values) const;

  // `errors` has each row's squared error times the temperature and the shared precision. Takes
  // each weight's mean, or draws it.
  void update(double alpha, const Vector& errors, const Take& take);

  // The same with k given.
  void update_weights(double alpha, const Vector& errors, double shape, const Take& take);

  // Divides the weights by a factor, and returns it for the shared precision to be multiplied by.
  // That changes no cell's noise, and updates in turn would creep along it. `shared` is that
  // precision.
  double trade_with(const Variance& shared, const Take& take);

  // The weights' share of the objective, beyond their product with the errors.
  double objective() const { return objective_; }

  void archive(Archive& archive);

 private:
  // k doubles at each step from 1/8, where weights span many orders of magnitude, to 4,096, where
  // they are within 3% of 1 and finer differences could not be seen.
  static constexpr int kModerateStep = 7;
  static constexpr int kMildStep = 9;
  static constexpr int kLastStep = 15;
  static double shape_at(int step) { return std::ldexp(0.125, step); }

  double cost(double alpha, const Vector& errors, double k) const;

  const std::vector<double>* counts_;
  double lines_;
  int axis_;
  Runtime runtime_;
  std::map<double, double> lines_with_count_;  // lines share few counts, and lgamma is slow
  Vector weights_;
  int least_step_;
  int step_ = kMildStep;
  double objective_ = 0;
};

}  // namespace qb::completion
