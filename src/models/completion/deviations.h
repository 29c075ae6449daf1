// A few numbers for each line, normal about a shared mean with a learnt variance.
#pragma once

#include "inference/gaussian.h"
#include "models/variance.h"

namespace qb::completion {

// Runtimes below merge sums over the lines.
class Deviations {
 public:
  // `prior` is the mean's.
  Deviations(Table values, Vector mean, double variance, NormalPrior prior);

  Table& values() { return values_; }
  const Table& values() const { return values_; }
  const Vector& mean() const { return mean_; }
  double variance() const { return variance_; }

  // A step of Newton's method. Each line of `sums` has the packed Hessian of its loss, and the
  // gradient as one more row. It moves the mean and the variance too if it `learns` them.
  void step(Table sums, double alpha, bool learns, const Runtime& runtime);

  // Moves every line, and the mean.
  void shift(const Vector& by);

  // Draws the variance, and the mean too if it is `free`.
  void draw_law(bool free, const Take& take);

  // Minus the log prior density, up to a constant: of a line, and of a mean.
  double penalty(Index line) const;
  double mean_penalty() const { return prior_.penalty(mean_); }

  // Their share of the objective, by Laplace's approximation. It holds after step().
  double objective() const { return objective_; }

  void archive(Archive archive, int axis);

 private:
  void learn_law(const Table& moments, const Runtime& runtime);

  Table values_;
  Vector mean_;
  double variance_;
  NormalPrior prior_;
  double objective_ = 0;
};

}  // namespace qb::completion
