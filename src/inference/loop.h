// What the loops have in common: they go a sweep at a time, and record each.
#pragma once

#include <functional>
#include <vector>

#include "inference/archive.h"

namespace qb {

// Quantities and their names, which may repeat.
using Monitored = std::vector<std::pair<const char*, double>>;

// One row for each sweep.
struct Trace {
  std::vector<const char*> names;
  std::vector<std::vector<double>> rows;

  void add(const Monitored& values) {
    names.clear();
    rows.emplace_back();
    for (const auto& [name, value] : values) {
      names.push_back(name);
      rows.back().push_back(value);
    }
  }
};

// Called after each sweep with the sweeps done so far. It throws to stop the fit.
using Progress = std::function<void(Index)>;

// archive() needs the model or the chain to be Archivable too.
class Loop : public Archivable {
 public:
  virtual void step() = 0;
  virtual bool finished() const = 0;

  const Trace& trace() const { return trace_; }
  Index sweeps() const { return static_cast<Index>(trace_.rows.size()); }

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
