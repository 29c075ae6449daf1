// A Bayesian linear model for a column's targets, with random intercepts for labels.
//
// Under a draw from its posterior, the donors' residuals are distributed as the holes' would be.
// So donors and holes can be compared, with no rows held out.
#pragma once

#include "models/table/filling.h"

namespace qb::table {

struct Prediction {
  Vector values;  // for each of the column's rows
  double noise;   // the standard deviation
};

class MixedModel {
 public:
  MixedModel(const Filling& filling, const Column& column, Isa isa);

  Prediction draw(Index target, Stream& stream) const;

 private:
  struct Slopes {
    Vector values;  // for every one of terms_: -1 at the target, and 0 at the others
    double noise;
  };

  Slopes draw_slopes(const Matrix& gram, Index target, Stream& stream) const;
  Slopes draw_grouped_slopes(Index target, double& ratio, Stream& stream) const;
  Matrix gram_within(double ratio) const;
  Vector within_groups(Index term) const;
  void add_effects(Index effect, Index target, const Vector& x, double ratio, Prediction& out,
                   Stream& stream) const;

  const Filling& filling_;
  const Column& column_;
  Isa isa_;
  std::vector<Index> terms_;  // the intercept, the predictors and the targets
  Index width_;               // without the targets
  Matrix gram_;
  Table group_sums_;  // of the terms, for each label of the first effect
};

}  // namespace qb::table
