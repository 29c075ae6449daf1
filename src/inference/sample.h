// The loop for Markov chains: warm up, monitor every sweep, keep evenly spaced draws.
#pragma once

#include <memory>

#include "inference/trace.h"
#include "math/random.h"

namespace qb {

class Chain {
 public:
  virtual ~Chain() = default;
  virtual void sweep(const SweepKey& key) = 0;

  // Quantities whose chains should agree: the input to R-hat and ESS.
  virtual std::vector<double> monitored() const = 0;

  // Stores the present state as draw number `slot`, counted over all chains.
  virtual void keep(Index slot) = 0;
};

struct SampleOptions {
  std::uint64_t seed;
  Index chains;
  Index iterations;  // for each chain, warm-up included
  Index warmup;
  Index kept;  // for each chain, from 0 to iterations - warmup
};

using ChainMaker = std::function<std::unique_ptr<Chain>()>;

// Returns the monitored values of every sweep, chain after chain.
Trace sample(const ChainMaker& make_chain, const SampleOptions& options, const Progress& progress);

}  // namespace qb
