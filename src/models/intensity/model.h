// NMF for counts and powers: a cell has the mean u_i'v_j, and noise that grows with it.
#pragma once

#include "models/intensity/batches.h"
#include "models/intensity/side.h"

namespace qb::intensity {

// Jeffreys' shape for a Poisson mean. Ranks are first compared under it, since a learnt shape lets
// a spurious component explain a few lines at little cost.
constexpr double kSearchShape = 0.5;

using Values = std::array<Table, 2>;

class Model {
 public:
  // `known` has no columns for axis 0. It and the data must outlive the model.
  Model(const Data& data, const Noise& noise, Batches batches, const Values& known, double alpha,
        const Runtime& runtime)
      : data_(&data),
        runtime_(&runtime),
        noise_(noise),
        batches_(std::move(batches)),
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

  // Multiplies each side by its map, and solves for the loadings again.
  void turn(const std::array<Matrix, 2>& maps);

  Scene scene(const std::array<View, 2>& sides) const {
    return {*data_, noise_, batches_.factors(), sides, *runtime_};
  }

  // As if every entry were certain.
  Pass pass_at_means() const;

  void seek_mode(double shape);
  void leave_mode();
  void learn_shapes() { learns_shapes_ = true; }
  void set_noise(const Noise& noise) { noise_ = noise; }

  // Raises the power on the likelihood by this factor, for counts with so much less noise.
  void sharpen(double factor) { sharpness_ *= factor; }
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
  const Batches& batches() const { return batches_; }
  double alpha() const { return alpha_ * sharpness_; }
  double sharpness() const { return sharpness_; }
  const Runtime& runtime() const { return *runtime_; }

 private:
  Pass pass() const { return Pass(scene({sides_[0].view(), sides_[1].view()})); }
  int shorter_axis() const { return sides_[1].lines() < sides_[0].lines() && known() < rank(); }
  double update(int axis);
  void rebalance();

  const Data* data_;
  const Runtime* runtime_;
  Noise noise_;
  Batches batches_;
  double alpha_;
  double sharpness_ = 1;
  std::array<Side, 2> sides_;
  Index streak_ = 0;  // steps since the momentum restarted
  bool learns_shapes_ = false;
};

}  // namespace qb::intensity
