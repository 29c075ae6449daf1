// The loop for VB and MAP: sweep until the objective stops falling.
#pragma once

#include "inference/trace.h"

namespace qb {

class Optimisable {
 public:
  virtual ~Optimisable() = default;

  // Updates every block once and returns the objective.
  virtual double sweep() = 0;

  // The change in the objective that `tolerance` is a share of.
  virtual double objective_unit() const = 0;

  // What the trace records beside the objective.
  virtual std::vector<double> monitored() const = 0;

  // May add or drop unknowns, given the last sweep's gain in units and whether the fit would
  // otherwise end. Returns true if it did, so that objectives are not compared across the change.
  virtual bool restructure(double /*gain*/, bool /*ending*/) { return false; }
};

struct OptimiseOptions {
  Index iterations;
  double tolerance;  // 0 runs every iteration
};

struct Optimised {
  Trace trace;  // the objective, then what the model monitors
  bool converged = false;
};

Optimised optimise(Optimisable& model, const OptimiseOptions& options, const Progress& progress);

}  // namespace qb
