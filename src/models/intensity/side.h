// One factor: a gamma distribution for each entry. The prior of entry (i, k) is gamma too, with the
// component's shape, and a mean that is the line's size times the component's level.
#pragma once

#include "models/intensity/pass.h"

namespace qb::intensity {

// Of a prior. Below the first an entry that has reached 0 cannot leave it. Past the second all
// entries are alike.
constexpr double kLeastShape = 0.1;
constexpr double kMostShape = 10;

class Side {
 public:
  // The columns of `known` come first, and are held. A mode is that of the entries' logarithms.
  Side(const Data& data, int axis, const Table& known, const Runtime& runtime)
      : data_(&data), axis_(axis), known_(&known), runtime_(&runtime) {}

  // Starts again from these values, as if they were certain.
  void reset(const Table& values, double shape);

  // Gives the entries these means at their present rates, or else the least that the prior allows.
  void move_to(const Table& means);

  // Keeps only these components, as they are.
  void keep(const std::vector<Index>& components);

  void set_prior_shapes(const Vector& shapes) { prior_shapes_.head(rank_) = shapes; }
  void hold_levels(const Vector& levels);
  void seek_mode(bool mode) { mode_ = mode; }

  // Computes what view() shows, at a point this share of the last step further on.
  void look_ahead(double momentum);

  // Writes the next state of some lines, which advance() then makes the present one. Returns a
  // positive number if their update goes on in the direction of their momentum.
  double update(const LineSums& sums, double alpha);
  void advance() { std::swap(now_, before_); }

  // The divergence from the prior, or for a mode minus its log density. It needs look_ahead(0).
  double penalty();

  // Fits the prior's shapes to what penalty() last saw.
  void learn_shapes();

  // Multiplies each component's entries.
  void rescale(const Vector& factors);

  // The same for each line's.
  void rescale_lines(const Vector& factors);

  void archive(Archive& archive);

  Index size() const { return data_->sizes[axis_].size(); }
  double lines() const { return data_->visited.lines(axis_); }  // in all the processes
  Index rank() const { return rank_; }
  Index width() const { return now_.shapes.cols(); }  // with the padding
  Index known() const { return known_->cols(); }
  View view() const { return {mode_ ? &mean_ : &geometric_, &mean_}; }
  MatrixView means() const { return mean_.table().view().col_range({0, rank_}); }
  double shape(Index i, Index k) const { return now_.shapes(i, k); }
  double total(Index k) const { return totals_[k]; }
  double prior_shape(Index k) const { return prior_shapes_[k]; }
  double level(Index k) const { return levels_[k]; }

 private:
  friend struct LookAhead;
  friend struct UpdateLines;
  friend struct SumLogs;

  // With whole vectors of columns, so that no lane holds a 0.
  struct Gammas {
    Table shapes;
    Table rates;

    void archive(Archive archive, int axis) {
      archive.lines("shapes", axis, shapes);
      archive.lines("rates", axis, rates);
    }
  };

  Blocks blocks() const { return split_evenly(size(), 60 * width()); }

  const Data* data_;
  int axis_;
  const Table* known_;
  const Runtime* runtime_;
  Index rank_ = 0;
  bool mode_ = false;
  bool held_levels_ = false;
  Gammas now_;
  Gammas before_;
  Vector prior_shapes_;
  Vector levels_;

  // These follow from the above.
  Operand mean_;
  Operand geometric_;
  Vector learnt_;  // 1 for a component that is, and otherwise 0
  Vector totals_;
  Vector relative_;  // the mean over the lines of an entry over its line's size
  Vector log_relative_;
};

}  // namespace qb::intensity
