// Clicks by mean-field VB. Every cell is 1 if it was clicked and 0 if not, and has the weighted
// squared loss r_i c_j (1 + confidence) (x - u_i'v_j)^2. A sweep's cost is linear in the clicks.
#pragma once

#include <array>

#include "data/cells.h"
#include "inference/optimise.h"
#include "models/clicks/lines.h"

namespace qb::clicks {

class Model : public Optimisable, public Archivable {
 public:
  // The sides need only their weights and widths. A rank that is not fixed falls as components die.
  Model(const CellSource& source, std::array<Lines, 2> sides, double alpha, bool fixed_rank,
        const Runtime& runtime);

  // From the leading singular vectors of the weighted clicks.
  void start(Index rank);
  void start_from(std::array<Table, 2> means);

  // After start_from(), the rest of an earlier fit.
  void inherit(std::array<Table, 2> variances, double noise_variance);

  void set_alpha(double alpha) { alpha_ = alpha; }
  const Lines& side(int axis) const { return sides_[axis]; }
  const Matrix& column_gram() const { return gram_; }

  double sweep() override;
  double objective_unit() const override;
  Monitored monitored() const override;
  void archive(Archive& archive) override;

 private:
  Index rank() const { return sides_[0].means.cols(); }
  double all_cells() const { return cells_.lines(0) * cells_.lines(1); }
  Vector mean_squares(int axis) const;
  void drop_dead();

  Cells cells_;
  Runtime runtime_;
  std::array<Lines, 2> sides_;
  double alpha_;
  bool fixed_rank_;
  double noise_variance_ = 1;
  Matrix gram_;  // of the columns
};

}  // namespace qb::clicks
