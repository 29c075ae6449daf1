#include "inference/sample.h"

#include <algorithm>
#include <stdexcept>

namespace qb {

Trace sample(const ChainMaker& make_chain, const SampleOptions& options, const Progress& progress) {
  Trace trace;
  const Index eligible = options.iterations - options.warmup;
  for (Index c = 0; c < options.chains; ++c) {
    const std::unique_ptr<Chain> chain = make_chain();
    Index kept = 0;
    for (Index done = 1; done <= options.iterations; ++done) {
      chain->sweep({options.seed, static_cast<std::uint64_t>(c), static_cast<std::uint64_t>(done)});
      const std::vector<double>& row = trace.emplace_back(chain->monitored());
      if (!std::all_of(row.begin(), row.end(), [](double x) { return std::isfinite(x); })) {
        throw std::range_error("a draw is not finite");
      }
      if ((done - options.warmup) * options.kept >= (kept + 1) * eligible) {
        chain->keep(c * options.kept + kept++);
      }
      progress(static_cast<Index>(trace.size()));
    }
  }
  return trace;
}

}  // namespace qb
