// A posterior that is known through its gradient: what stochastic VB and the sampler need.
#pragma once

#include <vector>

#include "inference/gaussian.h"

namespace qb {

struct Evaluation {
  double value;  // may be infinite, and the gradient then means nothing
  Vector gradient;
};

class Target {
 public:
  explicit Target(NormalPrior prior) : prior_(std::move(prior)) {}
  virtual ~Target() = default;

  // The terms of the loss that a minibatch can be drawn from.
  virtual Index terms() const = 0;

  // The tempered loss, over the listed terms or, without a list, over all.
  virtual Evaluation loss(const Vector& x, const std::vector<Index>* batch) const = 0;

  // The same over all terms at each column of `points`, with no gradients.
  virtual Vector losses(const Matrix& points) const {
    Vector values(points.cols());
    for (Index k = 0; k < points.cols(); ++k) values[k] = loss(points.col(k), nullptr).value;
    return values;
  }

  // The same in two steps, for a temperature that varies: first what no temperature changes, and
  // from that the loss at a share of the target's temperature.
  virtual Vector totals(const Matrix& points) const { return losses(points); }
  virtual double cooled(double total, double share) const { return share * total; }

  // Minus the log posterior density, up to a constant.
  Evaluation energy(const Vector& x) const {
    const Evaluation part = loss(x, nullptr);
    return {part.value + prior_.penalty(x), part.gradient + prior_.gradient(x)};
  }

  const NormalPrior& prior() const { return prior_; }

 private:
  NormalPrior prior_;
};

}  // namespace qb
