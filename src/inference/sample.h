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
};

using ChainMaker = std::function<std::unique_ptr<Chain>()>;

// Its trace has the monitored values of every sweep, chain after chain.
class Sampling : public Loop {
 public:
  Sampling(ChainMaker make_chain, const SampleOptions& options)
      : make_chain_(std::move(make_chain)), options_(options) {}

  void step() override;
  bool finished() const override { return sweeps() >= options_.chains * options_.iterations; }
  void archive(Archive& archive) override;

 private:
  Index kept_by(Index done) const;

  ChainMaker make_chain_;
  SampleOptions options_;
  std::unique_ptr<Chain> chain_;
};

Trace sample(const ChainMaker& make_chain, const SampleOptions& options, const Progress& progress);

}  // namespace qb
