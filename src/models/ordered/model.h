// A factor model whose noise persists along its ordered modes. The noise is integrated out, so each
// block's conditional is a generalised least squares, which conjugate gradients solve.
#pragma once

#include "models/ordered/design.h"
#include "models/ordered/levels.h"

namespace qb::ordered {

struct Settings {
  double alpha;
  bool offsets;
  std::vector<bool> uneven;  // for each mode: have its lines their own levels of noise?
  KernelPrior noise_prior;
};

struct Accuracy {
  int steps;
  double tolerance;  // of the residual, as a share of the first
};

class Model {
 public:
  // `orders` has an entry for each mode.
  Model(Design design, Sheets sheets, const double* values, Kernel kernel,
        const std::vector<Index>& sizes, const std::vector<std::optional<LinePrior>>& orders,
        Settings settings, const Runtime& runtime);

  Index rank() const { return blocks_[0].columns(); }
  Index modes() const { return design_.modes(); }
  Index size() const { return design_.size(); }
  const std::vector<Block>& blocks() const { return blocks_; }
  const std::vector<Levels>& levels() const { return levels_; }
  const Kernel& kernel() const { return kernel_; }

  // New values, and each one's multiple of the nugget.
  void observe(const double* values, const double* noise, const Runtime& runtime);

  // ---- Variational Bayes, in variational.cpp.

  // Moves each mode's mean towards its optimum and, if it `learns`, then updates its strengths.
  void sweep(Accuracy accuracy, bool learns, const Runtime& runtime);
  void add_components(Index count, Stream& stream);
  void drop_dead_components();

  // Each learns kernels. ScoringRules says what `averages` does.
  void learn_noise(int steps, bool averages, const Runtime& runtime);
  void learn_priors(bool averages, const Runtime& runtime);

  // Minus the bound on the log evidence.
  double objective(const Runtime& runtime) const;

  // Draws about the means of all the blocks at once, with the predictor taken as linear in them.
  std::vector<Point> deviations(Index count, const Runtime& runtime);

  // Of the covariates' slopes, under the same law.
  Matrix slope_covariance(const Runtime& runtime);

  // ---- Gibbs sampling, in gibbs.cpp.

  // Kernels, strengths and levels stay as they are.
  void draw_sweep(Stream& stream, const Runtime& runtime);

 private:
  void weigh(const Runtime& runtime);
  void sum_bands();
  Matrix gram(Index block) const;
  Point zeros(const std::vector<Index>& moving) const;

  // The factors of mode k, and every block in which the predictor is then linear too.
  std::vector<Index> with_linear_blocks(Index k) const;
  Vector changes(const Point& change, const Runtime& runtime) const;
  Vector residuals(const Runtime& runtime) const;

  // The slope of the log posterior in the moving blocks, and noise with its curvature as
  // covariance.
  Point slope(const std::vector<Index>& moving, const Runtime& runtime) const;
  void perturb(Point& slope, Stream& stream, const Runtime& runtime) const;
  Point curvature_times(const Point& x, bool with_ridge, const Runtime& runtime) const;
  Point solve(Point slope, bool with_ridge, Accuracy accuracy, const Runtime& runtime) const;
  void move(const Point& change);

  // Adds to `out` the design's transpose times the whitening's, times `white(batch's cells, work)`.
  template <class White>
  void add_unwhitened(Point& out, const White& white, const Runtime& runtime) const;

  void learn_strengths(Index block);
  Point factorised_zeros();

  Design design_;
  Sheets sheets_;
  Vector values_;
  Kernel kernel_;
  Settings settings_;
  std::vector<Block> blocks_;
  std::vector<Levels> levels_;
  Conditionals given_;
  int weighings_ = 0;
  Vector cell_levels_;
  Vector weights_;  // of the innovations
  double total_weight_ = 0;
  Matrix covariate_gram_;
  std::vector<int> ages_;  // of the components, in sweeps
  mutable Vector work_, white_;
};

}  // namespace qb::ordered
