// Non-negative matrix factorisation: y = u_i'v_j + noise, with a scale for each component.
#pragma once

#include <array>

#include "models/nmf/conditional.h"
#include "models/nmf/zeros.h"
#include "models/variance.h"

namespace qb::nmf {

// All on the scale of the grid's values.
struct Settings {
  double alpha;
  Variance noise;
  Prior prior;
  bool shears;  // see shear.h
};

// Columns of V that are given. They come first, and are never dropped.
struct Known {
  Table means;
  Table variances;
  std::vector<double> scales;  // empty if they are to be learnt
  Vector zeros;                // the share in each column of U, if it is given
};

class Model {
 public:
  // Starts with the known components alone, and their loadings at 0.
  Model(const Grid& grid, const Settings& settings, const Known& known, const Runtime& runtime);

  void sweep(const Take& take);

  // Sweeps towards the mode with the scales held, until little changes. It reads `stand_in` in
  // place of the data, and divides the prior's pull by `slack`.
  void settle(const Grid& stand_in, double slack, int most_sweeps);

  // The fall in the objective that a tolerance is a share of.
  double objective_unit() const;

  // Minus the evidence lower bound, or minus the log posterior. It holds after a sweep.
  double objective() const;

  // Appends components, given by their values on each side.
  void add_components(const std::array<Table, 2>& values);

  // Keeps the listed components, after the side `axis` has been multiplied by `mixing`.
  void keep_components(const std::vector<Index>& kept, int axis, const Matrix& mixing);

  // Multiplies each side by its map, and solves for the loadings again under VB.
  void turn(const std::array<Matrix, 2>& maps);

  // Lets entries be exactly 0 from now on, if the prior may and enough of them are near it.
  bool allow_zeros();

  // Sets the noise's variance, unless it is known.
  void guess_noise(double variance);

  void set_alpha(double alpha) { alpha_ = alpha; }

  // A row of a side that has no data, as `take` would leave it.
  Side prior_row(int axis, const Take& take) const;

  void archive(Archive& archive);

  Index rank() const { return sides_[0].rank(); }
  Index known() const { return known_; }
  const Side& side(int axis) const { return sides_[axis]; }
  const Scale& scale(Index l) const { return scales_[l]; }
  const Zeros& zeros(int axis) const { return zeros_[axis]; }
  bool is_sparse() const { return zeros_[0].any(); }
  const Variance& noise() const { return noise_; }
  double alpha() const { return alpha_; }
  double weight() const { return alpha_ * noise_.precision(); }
  double squared_error() const { return squared_error_; }
  const Grid& grid() const { return *grid_; }
  const Runtime& runtime() const { return *runtime_; }

 private:
  void update_sides(const Grid& grid, const Take& take, double slack);
  void update_noise(const Take& take);
  Update how(int axis, const Take& take) const;
  Index first_learnt(int axis) const { return axis == 1 ? known_ : 0; }
  void shear(const Take& take);
  void rebalance(const Take& take);
  EntrySums entries(Index l) const;

  const Grid* grid_;
  const Runtime* runtime_;
  double alpha_;
  Prior prior_;
  bool shears_;
  Variance noise_;
  Index known_;
  std::array<Side, 2> sides_;
  std::array<Statistics, 2> statistics_;  // kept only to spare their memory being made anew
  std::vector<Scale> scales_;
  std::array<Zeros, 2> zeros_;
  double squared_error_;
};

}  // namespace qb::nmf
