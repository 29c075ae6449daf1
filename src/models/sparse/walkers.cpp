#include "models/sparse/walkers.h"

#include <chrono>

namespace qb::sparse {

Trace Walk::trace() const {
  Trace all;
  for (const std::vector<Draw>& chain : chains) {
    for (const Draw& draw : chain) {
      Monitored values{{"size", static_cast<double>(draw.size)},
                       {"sigma", draw.coefficients.sigma},
                       {"slab", draw.slab}};
      for (const double prediction : draw.predictions) values.emplace_back("row", prediction);
      all.add(values);
    }
  }
  return all;
}

namespace {

class Walkers {
 public:
  Walkers(const WalkerMaker& make_walker, const SampleOptions& options, const Progress& progress,
          const Runtime& runtime)
      : options_(options), progress_(progress), runtime_(runtime) {
    for (Index chain = 0; chain < options.chains; ++chain) walkers_.push_back(make_walker());
    walk_.chains.resize(options.chains);
  }

  // The chains take turns to survey, ever less often.
  void warm_up() {
    Vector promise = walkers_[0]->survey(runtime_);
    for (Index turn = 0;; ++turn) {
      for (const std::unique_ptr<Walker>& walker : walkers_) walker->steer(promise);
      if (done() >= options_.warmup) return;
      advance_to(std::min(done() + 1 + done() / 3, options_.warmup));
      promise = 0.7 * promise + 0.3 * walkers_[turn % options_.chains]->survey(runtime_);
    }
  }

  void advance_to(Index sweeps) {
    while (done() < sweeps) {
      // A task ends in time to see an interrupt. Where it ends changes no draw.
      runtime_.run(options_.chains, [&](Index chain) {
        const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(50);
        std::vector<Draw>& draws = walk_.chains[chain];
        while (static_cast<Index>(draws.size()) < sweeps) {
          draws.push_back(walkers_[chain]->sweep(
              {options_.seed, static_cast<std::uint64_t>(chain), draws.size()}));
          if (std::chrono::steady_clock::now() > deadline) break;
        }
      });
      progress_(options_.chains * done());
    }
  }

  Index done() const {
    std::size_t least = walk_.chains[0].size();
    for (const std::vector<Draw>& draws : walk_.chains) least = std::min(least, draws.size());
    return static_cast<Index>(least);
  }

  Walk& walk() { return walk_; }

 private:
  const SampleOptions& options_;
  const Progress& progress_;
  const Runtime& runtime_;
  std::vector<std::unique_ptr<Walker>> walkers_;
  Walk walk_;
};

}  // namespace

Walk walk(const WalkerMaker& make_walker, const SampleOptions& options, const Progress& progress,
          const Extension& extension, const Runtime& runtime) {
  Walkers walkers(make_walker, options, progress, runtime);
  walkers.warm_up();
  for (Index more = options.iterations - options.warmup; more > 0;
       more = extension(walkers.walk().trace())) {
    walkers.advance_to(walkers.done() + more);
  }
  return std::move(walkers.walk());
}

}  // namespace qb::sparse
