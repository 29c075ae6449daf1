// The factors and offsets of every mode, with their prior: each component has a variance that the
// modes share, and each mode's offsets have a level and a variance.
#pragma once

#include "data/cells.h"
#include "models/completion/conditional.h"
#include "models/completion/covariates.h"

namespace qb::completion {

// On the scale of the cells' values.
struct FactorPrior {
  bool offsets;
  InverseGamma components;
  InverseGamma offset_variance;
  InverseGamma relevance;
  double level_variance;  // of the mean of a mode's offsets
  double first_level;     // where those offsets start
};

// What is known of a mode's lines beforehand.
struct LineFacts {
  Table features;
  Vector prior_weights;  // as in Side
};

// A mode's offsets are N(level, variance). Together the levels are the grand mean.
struct OffsetLaw {
  double level;
  double level_uncertainty;  // the level's posterior variance; 0 for a draw
  Variance variance;

  void archive(Archive& archive) {
    archive("level", level)("level_uncertainty", level_uncertainty)("variance", variance);
  }
};

// One of the ways in which cells are grouped: for a matrix, its rows or its columns.
struct Mode {
  Side side;
  Covariates covariates;
  OffsetLaw offsets;
  const std::vector<double>* counts;  // of each line's cells
  double lines;                       // in all processes
  double log_det;                     // of every block's precision
  Runtime runtime;                    // for sums over the lines

  // Side::total() about the covariates' means: what the prior's variances see.
  Matrix deviations() const { return side.total() - covariates.explained(); }

  void transform(const Matrix& map);

  // Lets the covariates see a side that has been overwritten.
  void refresh();
};

// A map of each mode's (x, 1), with its log absolute determinant. Together they keep every cell.
struct Remapping {
  std::vector<Matrix> maps;
  std::vector<double> log_dets;
};

class Factorisation {
 public:
  // Starts with no components.
  Factorisation(const Cells& cells, const FactorPrior& prior, const std::vector<LineFacts>& facts,
                const Runtime& runtime);

  Index rank() const { return static_cast<Index>(components_.size()); }
  Index dimension() const { return rank() + (prior_.offsets ? 1 : 0); }
  double lines() const;
  const FactorPrior& prior() const { return prior_; }
  const Variance& component(Index l) const { return components_[l]; }
  const Mode& mode(int axis) const { return modes_[axis]; }
  Side& side(int axis) { return modes_[axis].side; }

  // Without the covariates' shifts, and with them.
  BlockPrior block_prior(int axis) const;
  BlockPrior line_prior(int axis, const Take& take) const;

  // Takes in what the update of all a mode's lines gave.
  void finish_update(int axis, const Updated& updated, const Take& take);

  // The same for a cheap update, which has already set the side.
  void finish_step(int axis, Matrix feature_products, double log_det);

  // Takes every mode's moments from elsewhere, and learns the prior from them.
  void adopt(std::vector<Side> sides);

  void update_prior(const Take& take);

  // Where the offsets are mostly noise, update_prior() lowers their variance only very slowly. So a
  // cheap sweep finds how many of a mode's offsets the data resolve, and afterwards shares their
  // means' squares among that many (MacKay 1992). The optimum is the same.
  double resolved_offsets(int axis) const;
  void hasten_offset_law(int axis, double resolved);

  // The KL from the prior. It holds just after update_prior(), for moments.
  double objective() const;

  Remapping identity() const;
  void remap(const Remapping& remapping);

  // Multiplies each component's variance, and its share of every cell, by its size. Its row side
  // is then multiplied, and its column side divided, by its balance.
  void scale_components(const Vector& sizes, const Vector& balances);

  void keep_components(const std::vector<Index>& kept);

  // Appends components with the given prior variances. They are `start` on one axis, else zero.
  void add_components(int axis, const Table& start, const Vector& variances);

  // The moments of the mode `skipped`, if there is one, are left out.
  void archive(Archive archive, int skipped);

 private:
  void update_offset_law(Mode& mode, const Take& take) const;

  FactorPrior prior_;
  std::vector<Mode> modes_;
  std::vector<Variance> components_;
};

}  // namespace qb::completion
