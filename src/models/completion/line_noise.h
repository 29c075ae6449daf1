// A noise level for each row of a side. Its precision is multiplied by a weight that is
// Gamma(k, k), and k is learnt on a grid, so that even noise leaves every weight near 1.
#pragma once

#include "math/linear.h"
#include "math/product.h"
#include "models/variance.h"

namespace qb::completion {

class LineNoise {
 public:
  // Uneven noise has `size` weights, and even noise none.
  // `mild` holds k at 64 or more: on ratings, freer weights let the steadiest raters drown the
  // rest.
  LineNoise(Index size, bool mild) : weights_(Vector::Ones(size)), least_step_(mild ? 9 : 0) {}

  bool uneven() const { return weights_.size() > 0; }
  const Vector& weights() const { return weights_; }
  double shape() const { return shape_at(step_); }

  // `errors` has each row's squared error times the temperature and the shared precision. Takes
  // each weight's mean or, given a stream, draws it.
  void update(const SparseView& cells, double alpha, const Vector& errors, Stream* stream);

  // The same with k given.
  void update_weights(const SparseView& cells, double alpha, const Vector& errors, double shape,
                      Stream* stream);

  // Divides the weights by a factor, and returns it for the shared precision to be multiplied by.
  // That changes no cell's noise, and updates in turn would creep along it. `shared` is that
  // precision.
  double trade_with(const Variance& shared, Stream* stream);

  // The weights' share of the objective, beyond their product with the errors.
  double objective() const { return objective_; }

 private:
  static double shape_at(int step) { return std::ldexp(0.125, step); }

  Vector weights_;
  int least_step_;
  int step_ = 9;
  double objective_ = 0;
};

}  // namespace qb::completion
