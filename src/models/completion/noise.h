// The tempered Gaussian noise of the cells: a shared variance, and a weight for each line.
#pragma once

#include "models/completion/line_noise.h"

namespace qb::completion {

struct NoiseSettings {
  double alpha;
  Variance variance;
  std::vector<bool> uneven;  // for each mode: do its lines differ?
};

class Noise {
 public:
  Noise(const Cells& cells, const NoiseSettings& settings, const Runtime& runtime);

  // For `count` cells on any number of axes.
  Noise(double alpha, double count, const Variance& shared, std::vector<LineNoise> lines)
      : alpha_(alpha), count_(count), shared_(shared), lines_(std::move(lines)) {}

  // `errors` has each line's expected squared error, before its own weight.
  void update_lines(int axis, const Vector& errors, const Take& take);
  void update_shared(int axis, const Vector& errors, const Take& take);

  // Unless it is known.
  void guess_variance(double variance);

  void fix_variance(double variance) { shared_ = Variance::known(variance); }

  void set_weights(int axis, const double* weights) { lines_[axis].set_weights(weights); }
  void set_alpha(double alpha) { alpha_ = alpha; }

  // The likelihood's share of the objective. It holds just after update_shared().
  double objective() const;

  double alpha() const { return alpha_; }
  const Variance& shared() const { return shared_; }
  const LineNoise& lines(int axis) const { return lines_[axis]; }

  // What multiplies a squared error in the tempered likelihood.
  double weight() const { return alpha_ * shared_.precision(); }

  void archive(Archive& archive) { archive("shared", shared_).each("lines", lines_); }

 private:
  void trade(LineNoise& lines, const Take& take);

  double alpha_;
  double count_;
  Variance shared_;
  std::vector<LineNoise> lines_;
};

}  // namespace qb::completion
