// The loop for Markov chains: warm up, monitor every sweep, keep evenly spaced draws.
#pragma once

#include <memory>

#include "inference/loop.h"
#include "math/random.h"

namespace qb {

class Chain {
 public:
  virtual ~Chain() = default;
  virtual void sweep(const SweepKey& key) = 0;

  // Quantities whose chains should agree: the input to R-hat and ESS.
  virtual Monitored monitored() const = 0;

  // Stores the present state as draw number `slot`, counted over this process's chains.
  virtual void keep(Index slot) = 0;
};

struct SampleOptions {
  std::uint64_t seed;
  Index chains;
  Index iterations;  // for each chain, warm-up included
  Index warmup;
  Index kept;             // for each chain, from 0 to iterations - warmup
  Index first_chain = 0;  // where other processes run the chains before it
  Index turn =
      0;  // sweeps that a chain makes before the next; 0 runs each to its end, then frees it
  bool odd_gaps = false;  // between kept draws: over-relaxed draws an even gap apart are alike
};

using ChainMaker = std::function<std::unique_ptr<Chain>()>;

// Its trace has the monitored values of every sweep, in the order that they were made.
class Sampling : public Loop {
 public:
  Sampling(ChainMaker make_chain, const SampleOptions& options)
      : make_chain_(std::move(make_chain)),
        options_(options),
        chains_(options.chains),
        done_(options.chains) {}

  void step() override;
  bool finished() const override { return sweeps() >= options_.chains * options_.iterations; }
  void archive(Archive& archive) override;

  // For chains that take turns, and whose trace holds all that is kept.
  void extend(Index sweeps);

  // For chains that take turns and have finished. They go on to `iterations`, and replace their
  // kept draws with ones made after `warmup`.
  void go_on(Index iterations, Index warmup);

  Trace chain_after_chain() const;

 private:
  Index take_turn();
  Index kept_by(Index done) const;

  ChainMaker make_chain_;
  SampleOptions options_;
  std::vector<std::unique_ptr<Chain>> chains_;
  std::vector<Index> done_;
  std::vector<Index> makers_;  // the chain that made each row of the trace
};

// Is told the trace so far, and returns the further sweeps that each chain is to make.
using Extension = std::function<Index(const Trace&)>;

// Returns the trace, chain after chain.
Trace sample(const ChainMaker& make_chain, const SampleOptions& options, const Progress& progress,
             const Extension& extension);

}  // namespace qb
