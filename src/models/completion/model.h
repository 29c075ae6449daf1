// Matrix completion: y = u_i'v_j + r_i + c_j + noise, with a variance for each component.
#pragma once

#include <array>

#include "data/cells.h"
#include "models/completion/conditional.h"
#include "models/completion/covariates.h"
#include "models/completion/line_noise.h"
#include "models/factors.h"
#include "models/variance.h"

namespace qb::completion {

// Random streams within a sweep. Blocks 0 and 1 are the sides.
constexpr std::uint64_t kVarianceBlock = 2;
constexpr std::uint64_t kRescaleBlock = 3;
constexpr std::uint64_t kLineBlock = 4;  // and the next, for the other side

// All on the scale of the cells' values.
struct Settings {
  double alpha;
  Variance noise;
  bool offsets;
  std::array<bool, 2> uneven_noise;  // between the rows, and between the columns
  InverseGamma component_prior;
  InverseGamma offset_prior;
  InverseGamma relevance_prior;
  double level_variance;  // the prior variance of the mean of a side's offsets
  double detection;       // the least strength that shows through noise of variance alpha
  int first_axis;  // the side that a sweep updates first, so sweeps never transform its table
};

// A side's offsets are N(level, variance). Together the two levels are the grand mean.
struct OffsetLaw {
  double level;
  double level_uncertainty;  // the level's posterior variance; 0 for a draw
  Variance variance;

  void archive(Archive& archive) { archive(level, level_uncertainty, variance); }
};

// An earlier posterior on the present lines and scale, with covariances.
struct WarmStart {
  Factors factors;
  std::array<const double*, 2> weights;
  double noise_variance;
};

// On a cluster every process has this model, with its own rows and all the columns. They merge each
// sum over the rows, and so agree on all else.
class Model {
 public:
  // Starts with no components.
  Model(const Cells& cells, const Settings& settings, const std::array<Table, 2>& features,
        const Runtime& runtime);

  void start_from(const WarmStart& start);

  // Without a key each block takes its conditional's moments (VB); with one, a draw (Gibbs).
  void update_sides(const SweepKey* key);
  void update_variances(const SweepKey* key);

  // The steps of update_sides(): make some lines' merged sums over some of the other side's, update
  // those lines from the sums in their table, and take in what all the lines' updates gave.
  void accumulate(int axis, Range lines, Range others, Table& sums);
  Updated update(int axis, Range lines, const BlockPrior& prior, const SweepKey* key);
  void finish_side(int axis, const Updated& updated, bool drawn);
  void update_line_noise(int axis, const Vector& errors, Stream* stream);
  void update_noise(double squared_error, Stream* stream);

  // Minus the evidence lower bound, up to a constant. It holds after update_variances(nullptr).
  double objective() const;

  // Applies a map of (x, 1) to each side. Together they must keep every cell's value, and each
  // must be invertible with the given log absolute determinant.
  void reparametrise(const std::array<Matrix, 2>& maps, const std::array<double, 2>& log_dets);
  std::array<Matrix, 2> identity_maps() const;

  // Multiplies each component's variance, and its share of every cell, by its size. Its row side
  // is then multiplied, and its column side divided, by its balance.
  void scale_components(const Vector& sizes, const Vector& balances);

  void set_alpha(double alpha) { settings_.alpha = alpha; }

  void keep_components(const std::vector<Index>& kept);

  // Appends components with the given prior variances. `start` has their values on the side that
  // a sweep updates last; the other side needs none.
  void add_components(const Table& start, const Vector& variances);

  void archive(Archive& archive);

  int first_axis() const { return settings_.first_axis; }
  Index rank() const { return static_cast<Index>(components_.size()); }
  Index dimension() const { return sides_[0].dimension(); }
  Side& side(int axis) { return sides_[axis]; }
  const Side& side(int axis) const { return sides_[axis]; }

  // Without the covariates' shifts.
  BlockPrior block_prior(int axis) const;

  // With them: their means or, given a stream, a draw.
  BlockPrior line_prior(int axis, Stream* stream) const;

  // Side::total() about the covariates' means: what the prior's variances see.
  Matrix deviations(int axis) const { return sides_[axis].total() - covariates_[axis].explained(); }

  const Covariates& covariates(int axis) const { return covariates_[axis]; }
  const LineNoise& line_noise(int axis) const { return line_noise_[axis]; }
  const OffsetLaw& offset_law(int axis) const { return offset_laws_[axis]; }
  const Variance& noise() const { return noise_; }
  double weight() const { return settings_.alpha * noise_.precision(); }
  const Variance& component(Index l) const { return components_[l]; }

  // Empty unless the last sweep was a draw whose weights still stand.
  const Matrix& term_products() const { return term_products_; }
  const Settings& settings() const { return settings_; }
  const Cells& cells() const { return cells_; }
  double lines() const { return cells_.lines(0) + cells_.lines(1); }

  // For sums over the lines of an axis.
  const Runtime& runtime(int axis = 1) const { return runtimes_[axis]; }

 private:
  void update_side(int axis, const SweepKey* key);
  bool floats_suffice() const;
  void observe(int axis);
  void update_priors(Stream* stream);
  void transform(int axis, const Matrix& map);
  void update_offset_law(int axis, Stream* stream);

  const Cells& cells_;
  std::array<Runtime, 2> runtimes_;
  Settings settings_;
  std::array<Side, 2> sides_;
  std::array<Covariates, 2> covariates_;
  std::array<LineNoise, 2> line_noise_;
  std::vector<Variance> components_;
  std::array<OffsetLaw, 2> offset_laws_;
  Variance noise_;
  std::array<double, 2> log_dets_{};  // of every block's precision
  double squared_error_ = 0;
  Matrix term_products_;
};

}  // namespace qb::completion
