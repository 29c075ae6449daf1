// A stationary covariance over one or two ordered axes, whose positions are whole numbers.
//
// It is a weighted sum of products of one *shape* along each axis. The product of the two `own`
// shapes is the *nugget*, which even a repeat of a cell does not share.
#pragma once

#include <array>
#include <vector>

#include "math/linear.h"

namespace qb::ordered {

// Own, level (exponential), slope (Matern 3/2), drift, and two seasons. A drift is a slope that
// reaches so far that it is a constant and a straight line.
constexpr Index kShapes = 6;
constexpr Index kSeasons = 2;

// The level's and the slope's reach, and each season's reach and sharpness.
constexpr Index kLengths = 6;

// The logarithms of the weights, the first axis's shape changing fastest, and of each axis's
// lengths.
constexpr Index kWeights = kShapes * kShapes;
constexpr Index kKernelParameters = kWeights + 2 * kLengths;

struct Axis {
  Index span = 0;                          // the longest lag
  std::array<double, kSeasons> periods{};  // 0 for none
  double drift = 1;                        // its reach
};

using Axes = std::array<Axis, 2>;
using Lag = std::array<std::int32_t, 2>;

class Kernel {
 public:
  // A weight whose logarithm is minus infinity is not in use.
  Kernel(const Axes& axes, Vector logs);

  const Axes& axes() const { return axes_; }
  const Vector& logs() const { return logs_; }
  double nugget() const { return nugget_; }

  // The places of the parameters that are in use.
  const std::vector<Index>& used() const { return used_; }

  // Without the nugget.
  double operator()(Lag lag) const {
    return table_.size() > 0 ? table_(lag[0], lag[1]) : summed(lag);
  }

  // In each of the used parameters. `own` is the nugget's multiple, which is 0 between two cells.
  void slopes(Lag lag, double own, double* out) const;

 private:
  using Shapes = Eigen::Matrix<double, kShapes, Eigen::Dynamic>;

  void tabulate(int axis);
  double summed(Lag lag) const;

  Axes axes_;
  Vector logs_;
  Eigen::Matrix<double, kShapes, kShapes> weights_;
  double nugget_;
  std::vector<Index> used_;
  // For each axis and lag: the shapes, their slopes in the lengths, and their weighted sum for each
  // shape of the other axis.
  std::array<Shapes, 2> shapes_, slopes_, summed_;
  Matrix table_;  // of every lag, unless that is large
};

}  // namespace qb::ordered
