// What the loops have in common: they go a sweep at a time, and record each.
#pragma once

#include <functional>
#include <vector>

#include "inference/archive.h"

namespace qb {

// One row for each sweep.
using Trace = std::vector<std::vector<double>>;

// Called after each sweep with the sweeps done so far. It throws to stop the fit.
using Progress = std::function<void(Index)>;

// archive() needs the model or the chain to be Archivable too.
class Loop : public Archivable {
 public:
  virtual void step() = 0;
  virtual bool finished() const = 0;

  const Trace& trace() const { return trace_; }
  Index sweeps() const { return static_cast<Index>(trace_.size()); }

  void finish(const Progress& progress) {
    while (!finished()) {
      step();
      progress(sweeps());
    }
  }

 protected:
  Trace trace_;
};

}  // namespace qb
