#include "inference/sample.h"

#include <algorithm>
#include <stdexcept>

namespace qb {

// The first of the chains that have had the fewest turns.
Index Sampling::take_turn() {
  const Index turn = options_.turn > 0 ? options_.turn : options_.iterations;
  const auto turns = [&](Index done) { return done < options_.iterations ? done / turn : done; };
  const auto next = std::min_element(done_.begin(), done_.end(),
                                     [&](Index a, Index b) { return turns(a) < turns(b); });
  ++*next;
  return makers_.emplace_back(next - done_.begin());
}

void Sampling::step() {
  const Index chain = take_turn();
  const Index done = done_[chain];
  std::unique_ptr<Chain>& running = chains_[chain];
  if (done == 1) running = make_chain_();
  running->sweep({options_.seed, static_cast<std::uint64_t>(options_.first_chain + chain),
                  static_cast<std::uint64_t>(done)});
  trace_.add(running->monitored());
  const std::vector<double>& row = trace_.rows.back();
  if (!std::all_of(row.begin(), row.end(), [](double x) { return std::isfinite(x); })) {
    throw std::range_error("a draw is not finite");
  }
  if (kept_by(done) > kept_by(done - 1)) running->keep(chain * options_.kept + kept_by(done - 1));
  if (options_.turn == 0 && done == options_.iterations) running.reset();
}

void Sampling::extend(Index sweeps) {
  if (options_.turn == 0 || options_.kept > 0) throw std::logic_error("these chains cannot go on");
  options_.iterations += sweeps;
}

void Sampling::go_on(Index iterations, Index warmup) {
  if (options_.turn == 0 || warmup < options_.iterations || iterations - warmup < options_.kept) {
    throw std::logic_error("these chains cannot go on");
  }
  options_.iterations = iterations;
  options_.warmup = warmup;
}

Trace Sampling::chain_after_chain() const {
  Trace sorted{trace_.names, {}};
  for (Index chain = 0; chain < options_.chains; ++chain) {
    for (Index row = 0; row < sweeps(); ++row) {
      if (makers_[row] == chain) sorted.rows.push_back(trace_.rows[row]);
    }
  }
  return sorted;
}

Index Sampling::kept_by(Index done) const {
  const Index eligible = std::max<Index>(done - options_.warmup, 0);
  const Index all = options_.iterations - options_.warmup;
  Index count = eligible * options_.kept / all;
  // Each draw is kept up to two sweeps early, so that an even number of sweeps have been skipped.
  const auto place = [&](Index k) { return k + k * (all - options_.kept) / options_.kept / 2 * 2; };
  while (options_.odd_gaps && count < options_.kept && place(count + 1) <= eligible) ++count;
  return count;
}

void Sampling::archive(Archive& archive) {
  archive("trace", trace_.rows);
  if (sweeps() > options_.chains * options_.iterations)
    throw std::invalid_argument("the saved trace is too long");
  while (static_cast<Index>(makers_.size()) < sweeps()) take_turn();
  for (Index chain = 0; chain < options_.chains; ++chain) {
    if (done_[chain] == 0 || (options_.turn == 0 && done_[chain] == options_.iterations)) continue;
    if (archive.loading()) chains_[chain] = make_chain_();
    archive(options_.turn == 0 ? "chain" : "chains/" + std::to_string(chain + 1),
            dynamic_cast<Archivable&>(*chains_[chain]));
  }
}

Trace sample(const ChainMaker& make_chain, const SampleOptions& options, const Progress& progress,
             const Extension& extension) {
  Sampling loop(make_chain, options);
  for (;;) {
    loop.finish(progress);
    Trace trace = loop.chain_after_chain();
    const Index more = extension(trace);
    if (more <= 0) return trace;
    loop.extend(more);
  }
}

}  // namespace qb
