// NMF for counts and powers: a cell has the mean u_i'v_j, and noise that grows with it.
#pragma once

#include "models/intensity/side.h"

namespace qb::intensity {

// Jeffreys' shape for a Poisson mean. Ranks are first compared under it, since a learnt shape lets
// a spurious component explain a few lines at little cost.
constexpr double kSearchShape = 0.5;

using Values = std::array<Table, 2>;

class Model {
 public:
  // `known` has no columns for axis 0. It and the data must outlive the model.
  Model(const Data& data, const Noise& noise, const Values& known, double alpha,
        const Runtime& runtime)
      : data_(&data),
        runtime_(&runtime),
        noise_(noise),
        alpha_(alpha),
        sides_{Side(data, 0, known[0], runtime), Side(data, 1, known[1], runtime)} {}

  void reset(const Values& values);
  void keep(const std::vector<Index>& components) {
    for (Side& side : sides_) side.keep(components);
  }

  // Takes some steps, and returns the objective: minus the evidence lower bound, or minus the log
  // posterior. For noise that is not Poisson it is no bound, and may rise a little.
  double sweep();

  // One update of each side, with Nesterov's momentum, which restarts when it points uphill.
  void step();
  double measure();

  void seek_mode(double shape);
  void leave_mode();
  void learn_shapes() { learns_shapes_ = true; }
  void set_alpha(double alpha) { alpha_ = alpha; }
  void archive(Archive& archive);

  bool learns_shapes() const { return learns_shapes_; }
  Index rank() const { return sides_[0].rank(); }
  Index known() const { return sides_[1].known(); }
  Side& side(int axis) { return sides_[axis]; }
  const Side& side(int axis) const { return sides_[axis]; }
  Values means() const { return {Table(sides_[0].means()), Table(sides_[1].means())}; }

  // The sum of a component's cells.
  double mass(Index k) const { return sides_[0].total(k) * sides_[1].total(k); }
  double total_mass() const;

  const Data& data() const { return *data_; }
  const Noise& noise() const { return noise_; }
  double alpha() const { return alpha_; }
  const Runtime& runtime() const { return *runtime_; }

 private:
  Pass pass() const { return {*data_, noise_, {sides_[0].view(), sides_[1].view()}, *runtime_}; }
  int shorter_axis() const { return sides_[1].lines() < sides_[0].lines() && known() < rank(); }
  double update(int axis);
  void rebalance();

  const Data* data_;
  const Runtime* runtime_;
  Noise noise_;
  double alpha_;
  std::array<Side, 2> sides_;
  Index streak_ = 0;  // steps since the momentum restarted
  bool learns_shapes_ = false;
};

}  // namespace qb::intensity
