// The loop for VB and MAP: sweep until the objective stops falling.
#pragma once

#include <limits>
#include <optional>

#include "inference/loop.h"

namespace qb {

class Sweeper {
 public:
  virtual ~Sweeper() = default;

  // Updates every block once and returns the objective.
  virtual double sweep() = 0;

  // The change in the objective that `tolerance` is a share of.
  virtual double objective_unit() const = 0;

  // What `tolerance` is compared with, given the objective's fall in the last sweep.
  virtual double gain(double fall) const { return fall / objective_unit(); }

  // What the trace records beside the objective.
  virtual Monitored monitored() const = 0;
};

// A model whose unknowns are fixed needs only its sweeps. The rest is for a search among models.
class Optimisable : public Sweeper {
 public:
  // A loop is about to start, perhaps at a new temperature.
  virtual void begin() {}

  // May add or drop unknowns, given the last sweep's gain in units and whether the fit would
  // otherwise end. Returns true if it did, so that objectives are not compared across the change.
  virtual bool restructure(double /*gain*/, bool /*ending*/) { return false; }

  // The fit has not converged while there are changes left to try.
  virtual bool complete() const { return true; }

  // No sweep is left. If that ends a trial, returns the objective of the fit that stands.
  virtual std::optional<double> cut_short() { return std::nullopt; }
};

struct OptimiseOptions {
  Index iterations;
  double tolerance;  // 0 runs every iteration
};

// Its trace has the objective, then what the model monitors.
class Optimisation : public Loop {
 public:
  Optimisation(Optimisable& model, const OptimiseOptions& options)
      : model_(model), options_(options) {
    model.begin();
  }

  void step() override;
  bool finished() const override { return converged_ || sweeps() >= options_.iterations; }
  bool converged() const { return converged_; }
  void archive(Archive& archive) override;

 private:
  static constexpr double kIncomparable = std::numeric_limits<double>::infinity();

  Monitored trace_row(double objective) const;

  Optimisable& model_;
  OptimiseOptions options_;
  double previous_ = kIncomparable;
  bool converged_ = false;
};

struct Optimised {
  Trace trace;
  bool converged = false;
};

Optimised optimise(Optimisable& model, const OptimiseOptions& options, const Progress& progress);

}  // namespace qb
