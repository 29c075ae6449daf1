#include "inference/sample.h"

#include <algorithm>
#include <stdexcept>

namespace qb {

void Sampling::step() {
  const Index chain = sweeps() / options_.iterations;
  const Index done = sweeps() % options_.iterations + 1;
  if (done == 1) chain_ = make_chain_();
  chain_->sweep({options_.seed, static_cast<std::uint64_t>(options_.first_chain + chain),
                 static_cast<std::uint64_t>(done)});
  trace_.add(chain_->monitored());
  const std::vector<double>& row = trace_.rows.back();
  if (!std::all_of(row.begin(), row.end(), [](double x) { return std::isfinite(x); })) {
    throw std::range_error("a draw is not finite");
  }
  if (kept_by(done) > kept_by(done - 1)) chain_->keep(chain * options_.kept + kept_by(done - 1));
}

Index Sampling::kept_by(Index done) const {
  const Index eligible = std::max<Index>(done - options_.warmup, 0);
  return eligible * options_.kept / (options_.iterations - options_.warmup);
}

void Sampling::archive(Archive& archive) {
  archive("trace", trace_.rows);
  if (sweeps() % options_.iterations == 0) return;
  if (archive.loading()) chain_ = make_chain_();
  archive("chain", dynamic_cast<Archivable&>(*chain_));
}

Trace sample(const ChainMaker& make_chain, const SampleOptions& options, const Progress& progress) {
  Sampling loop(make_chain, options);
  loop.finish(progress);
  return loop.trace();
}

}  // namespace qb
