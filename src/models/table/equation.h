// One of the chained equations: a column's model, given a filling of the others.
//
// A draw of the linear model gives each row a prediction. A tree is then grown on that and on the
// other columns, under the weights of a Bayesian bootstrap, and a hole takes a value from its leaf.
#pragma once

#include "models/table/leaf.h"

namespace qb::table {

class Equation {
 public:
  Equation(const Plan& plan, const Filling& filling, Index j, Isa isa);

  // A code for each hole. Returns the linear model's noise.
  double draw(Stream& stream, double* out);

  // Adds `share` of one random tree's best guesses: see Leaves::guess().
  void guess(Stream& stream, double share, double* out);

 private:
  void mend_slopes(Drawn& drawn, Stream& stream) const;
  Node root(bool for_guesses, Stream& stream);
  std::vector<Index> some_features(bool for_guesses, Stream& stream) const;
  void set_predicted_bins();
  void set_targets(bool for_guesses, Stream& stream);

  const Filling& filling_;
  const Column& column_;
  const double* codes_;
  Isa isa_;
  MixedModel model_;
  std::vector<Prediction> predictions_;
  std::vector<Case> cases_;
  TreeRules rules_{};
  Tree tree_;
};

}  // namespace qb::table
