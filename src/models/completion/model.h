// Matrix completion: y = u_i'v_j + r_i + c_j + noise, with a variance for each component.
#pragma once

#include <array>
#include <optional>

#include "models/completion/factorisation.h"
#include "models/completion/noise.h"
#include "models/completion/observations.h"
#include "models/completion/relaxation.h"
#include "models/factors.h"

namespace qb::completion {

// Random streams within a sweep. Blocks 0 and 1 are the sides.
constexpr std::uint64_t kVarianceBlock = 2;
constexpr std::uint64_t kRescaleBlock = 3;
constexpr std::uint64_t kLineBlock = 4;  // and the next, for the other side
constexpr std::uint64_t kObservationBlock = 7;

// All on the scale of the cells' values.
struct Settings {
  NoiseSettings noise;
  FactorPrior prior;
  double detection;  // the least strength that shows through noise of variance alpha
  int first_axis;    // the side that a sweep updates first, so sweeps never transform its table
  bool cheap;        // may VB find its way by cheap sweeps?
};

// An earlier posterior on the present lines and scale, with covariances.
struct WarmStart {
  Factors factors;
  std::vector<const double*> weights;
  double noise_variance;
};

// It is whole between any two calls. On a cluster every process has this model, with its own rows
// and all the columns. They merge each sum over the rows, and so agree on all else.
class Model {
 public:
  // Starts with no components. If the observations have a response, the noise must be known.
  Model(const Cells& cells, const Settings& settings, const std::vector<LineFacts>& facts,
        Observations observations, const Runtime& runtime);

  void start_from(const WarmStart& start);

  // A sweep of VB. Returns minus the evidence lower bound, up to a constant.
  double improve();

  // Later sweeps of VB are cheap ones (cheap.h), for as long as floats suffice.
  void cheapen();
  bool is_cheap() const { return cheap_; }

  // It turns false if cheap sweeps prove not to suit the data.
  bool may_cheapen() const { return may_cheapen_; }

  // The measure of a gain in the objective.
  double unknowns() const { return factors_.lines() * static_cast<double>(factors_.rank() + 1); }

  // What the means had to gain, for each unknown, in the last cheap sweep. It is negative if there
  // was none, or if exact sweeps have since moved the fit on.
  double gain_of_means() const { return gain_of_means_; }

  // Later sweeps are exact. Returns whether that is a change.
  bool refine() { return std::exchange(cheap_, false); }

  // A sweep of the Gibbs sampler.
  void draw(const SweepKey& key);

  // Later draws of the lines have this `correlation` with the last, about their conditional mean.
  void over_relax(double correlation) { relaxation_ = correlation; }
  bool is_relaxed() const { return relaxation_ != 0; }

  Factorisation& factors() { return factors_; }
  const Factorisation& factors() const { return factors_; }
  Noise& noise() { return noise_; }
  const Noise& noise() const { return noise_; }
  const Cells& cells() const { return *cells_; }
  const Observations& observations() const { return observations_; }
  int last_axis() const { return 1 - first_axis_; }

  bool floats_suffice() const;

  // At the present posterior. With sites, noise() stands for their mean precision.
  Working working();

  // The root mean square that the posterior mean of a component has when it just shows through the
  // noise. A component's root mean square is also its prior variance.
  double least_visible() const { return detection_ / std::sqrt(noise_.weight()); }

  // A model that is to sweep next need not keep the table that the sweep overwrites first,
  // unless its observations or an over-relaxed draw read it.
  void archive(Archive archive, bool sweeps_next);

 private:
  // It takes the steps of a sweep on some rows at a time.
  friend class Batches;

  Predictors cell_predictors(bool drawn);
  void begin_sweep(const Take& take);
  void accumulate(int axis, Range lines, Range others, Table& sums);
  Updated update(int axis, Range lines, const BlockPrior& prior, const Take& take,
                 const Table* previous = nullptr);
  Updated update_lines(int axis, const BlockPrior& prior, const Take& take, const Table* previous);
  Updated relax_mode(int axis, const Take& take);
  Updated update_mode(int axis, const Take& take);
  double improve_cheaply();
  Vector sitting_errors(int axis, Range lines);
  double finish_sweep(const Vector& last_errors);

  const Cells* cells_;
  int first_axis_;
  double detection_;
  bool even_sizes_;
  bool may_cheapen_;
  Factorisation factors_;
  Noise noise_;
  Observations observations_;
  Working working_;       // empty between sweeps
  Matrix term_products_;  // empty unless the last sweep was a draw whose weights still stand
  bool cheap_ = false;
  double gain_of_means_ = -1;
  double cheap_objective_ = 0;  // of the last cheap sweep
  double relaxation_ = 0;
  std::array<RelaxedCoefficients, 2> coefficients_;
};

}  // namespace qb::completion
