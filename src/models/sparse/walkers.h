// Chains over models, run side by side. While they warm up they share surveys of all the variables,
// which steer their proposals. After that the proposals are fixed, so the draws are exact.
#pragma once

#include <array>

#include "inference/sample.h"
#include "models/sparse/response.h"

namespace qb::sparse {

// The rows whose predictions are monitored.
constexpr Index kWatched = 3;

struct Draw {
  std::vector<Index> columns;
  Coefficients coefficients;  // of those columns
  Vector link;                // of a single index
  Index size = 0;             // in variables, the kept ones too
  double slab = 0;
  std::array<double, kWatched> predictions{};
};

inline Index watched_row(Index k, Index rows) { return (2 * k + 1) * rows / (2 * kWatched); }

class Walker {
 public:
  virtual ~Walker() = default;
  virtual Draw sweep(const SweepKey& key) = 0;

  // Roughly the chance that each variable belongs in the model, or could replace one that is.
  virtual Vector survey(const Runtime& runtime) = 0;
  virtual void steer(const Vector& promise) = 0;
};

struct Walk {
  std::vector<std::vector<Draw>> chains;

  // Chain after chain.
  Trace trace() const;
};

using WalkerMaker = std::function<std::unique_ptr<Walker>()>;

Walk walk(const WalkerMaker& make_walker, const SampleOptions& options, const Progress& progress,
          const Extension& extension, const Runtime& runtime);

}  // namespace qb::sparse
