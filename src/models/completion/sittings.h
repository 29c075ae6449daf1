// Offsets that a row's observations share when they were made close together in time. The windows
// nest, so the offsets form a tree, whose joint conditional takes one pass up and one down.
#pragma once

#include "models/completion/predictors.h"
#include "models/variance.h"

namespace qb::completion {

// Levels go from the shortest windows to the longest, and windows are numbered from 1.
struct SittingTree {
  std::vector<Index> sizes;
  std::vector<const std::int32_t*> parents;  // in the next level; the last has none
  const double* windows;                     // each listed cell's, in the first level
  InverseGamma prior;                        // of a level's variance
  Vector variances;                          // to start from
};

class Sittings {
 public:
  // Of the sum of a window's offset and those of the windows that hold it.
  struct Level {
    Variance law;  // of the window's own offset
    Vector mean;
    Vector variance;

    void archive(Archive& archive) { archive("law", law)("mean", mean)("variance", variance); }
  };

  Sittings(const SittingTree& tree, const CellSource& cells, const Runtime& runtime);

  const std::vector<Level>& levels() const { return levels_; }

  // For cell e, in the order of the rows.
  Index window(Index e) const { return static_cast<Index>((*windows_)[e]) - 1; }
  double mean(Index e) const { return levels_[0].mean[window(e)]; }
  double variance(Index e) const { return levels_[0].variance[window(e)]; }

  // `sums` has a row for each of the shortest windows: the tempered precision of its cells, and
  // their residuals times that. The variances move too if it `learns` them.
  void update(const Matrix& sums, bool learns, const Take& take);

  // The KL from the prior. It holds after update().
  double objective() const { return objective_; }

  void archive(Archive& archive) { archive.each("levels", levels_); }

 private:
  void pass(const Matrix& sums, bool learns, const Take& take);

  std::vector<const std::int32_t*> parents_;
  std::shared_ptr<const Buffer<double>> windows_;
  std::vector<Level> levels_;
  double objective_ = 0;
};

}  // namespace qb::completion
