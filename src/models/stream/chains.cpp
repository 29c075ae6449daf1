#include "models/stream/chains.h"

#include <array>

#include "models/stream/starts.h"

namespace qb::stream {
namespace {

// A fine start has up to so many parts. Splits find the rest.
constexpr Index kFineParts = 16;

// Finding a draw's clusters costs as much as a sweep or two, and successive draws are alike.
constexpr Index kThinning = 3;

Index attempts_for(const Partition& partition) { return 1 + partition.count(); }

// In many columns a small component fits its own points so well that none leaves it alone, and a
// merge with any one other is refused. So a search jolts a partition, lets it settle, and keeps the
// result if it is better.
struct Jolt {
  bool dissolves;
  bool cleaves;
  double power;
  Index passes;
};

constexpr std::array<Jolt, 5> kJolts{{{true, false, 0.5, 6},
                                      {false, true, 0.7, 5},
                                      {true, false, 0.7, 4},
                                      {true, true, 0.5, 6},
                                      {false, false, 0.25, 10}}};

// In nats. A partition's mass varies by about this from sweep to sweep.
constexpr double kClearGain = 4;

void try_jolts(Partition& partition, Stream& stream) {
  for (const Jolt& jolt : kJolts) {
    Partition trial = partition;
    if (jolt.dissolves) trial.dissolve(stream);
    if (jolt.cleaves) trial.cleave(stream);
    trial.anneal(jolt.power, jolt.passes, stream);
    if (trial.mass() > partition.mass()) partition = std::move(trial);
  }
}

// A chain's draws are recorded in so many stretches.
constexpr Index kStretches = 4;

}  // namespace

Stream Chains::stream(Index chain) const {
  return {{seed_, static_cast<std::uint64_t>(chain), steps_}, batch_};
}

void Chains::run(std::vector<Running>& chains, Index sweeps, bool searching, const Watcher& watch) {
  // A sampler's number of attempts must not follow its state.
  const Index attempts = attempts_for(chains[0].partition);
  const Index later = (sweeps + 1) / 2;
  for (Running& chain : chains) chain.mass = sweeps > 0 ? 0 : chain.partition.mass();
  runtime_.with_threads_ready([&] {
    for (Index sweep = 0; sweep < sweeps; ++sweep) {
      ++steps_;
      runtime_.run(static_cast<Index>(chains.size()), [&](Index c) {
        Partition& partition = chains[c].partition;
        Stream random = stream(c);
        partition.sweep(searching ? attempts_for(partition) : attempts, !searching, random);
        const double share = sweep < sweeps - later ? 0 : 1 / static_cast<double>(later);
        chains[c].mass += share * partition.mass();
        if (watch) watch(c, sweep);
      });
    }
  });
}

void Chains::rank_chains() {
  std::stable_sort(chains_.begin(), chains_.end(),
                   [](const Running& a, const Running& b) { return a.mass > b.mass; });
}

void Chains::add(const std::vector<std::pair<Labels, Shape>>& starts, Index sweeps) {
  std::vector<Running> fresh;
  fresh.reserve(starts.size());
  for (const auto& [labels, shape] : starts) fresh.push_back({{blobs_, model_, labels, shape}});
  ++steps_;
  runtime_.run(static_cast<Index>(fresh.size()), [&](Index c) {
    Stream random = stream(c);
    fresh[c].partition.adapt(random);
  });
  run(fresh, sweeps, true);
  for (Running& chain : fresh) chains_.push_back(std::move(chain));
  rank_chains();
}

void Chains::resume(const Labels& labels, Index sweeps) {
  add({{labels, Shape::kFull}, {labels, Shape::kShared}, {labels, Shape::kDiagonal}}, sweeps);
}

void Chains::search(Index sweeps) {
  const auto size = static_cast<Index>(blobs_.size());
  const Index parts = std::min({model_.prior().most(), kFineParts, 1 + size / 8});
  ++steps_;
  Stream random = stream(0);
  const auto fine = [&] { return round_parts(blobs_, parts, true, random); };
  add({{fine(), Shape::kFull},
       {fine(), Shape::kShared},
       {fine(), Shape::kDiagonal},
       {cut_parts(blobs_, parts), Shape::kDiagonal}},
      sweeps);
  // What one shape found may suit another better.
  blobs_ = leader().blobs();
  std::vector<std::pair<Labels, Shape>> others;
  for (const Shape shape : {Shape::kFull, Shape::kShared, Shape::kDiagonal}) {
    if (shape != leader().shape()) others.emplace_back(leader().labels(), shape);
  }
  add(others, sweeps / 2);
}

const Partition& Chains::divide(Index sweeps) {
  for (const Index moves : {Index{0}, Index{0}, Index{1}, sweeps}) {
    ++steps_;
    Stream random = stream(0);
    std::vector<std::pair<Labels, Shape>> starts(4, {{}, Shape::kShared});
    for (auto& start : starts) {
      start.first = round_parts(blobs_, model_.prior().most(), false, random);
    }
    add(starts, moves);
  }
  const auto merit = [](const Partition& partition) {
    bool fair = true;
    for (Index c = 0; c < partition.count(); ++c) {
      fair = fair && partition.size(c) >= partition.fair_size(partition.count());
    }
    return std::pair(fair, partition.score());
  };
  const auto scores_less = [&](const Running& a, const Running& b) {
    return merit(a.partition) < merit(b.partition);
  };
  return std::max_element(chains_.begin(), chains_.end(), scores_less)->partition;
}

void Chains::drop_laggards() {
  rank_chains();
  // Normal components never quite fit, so another sample could change two partitions' odds by about
  // the root of its number of values. A chain within that keeps its say, and a few units more allow
  // for noise.
  const Blob all = whole(blobs_);
  const double margin = 8 + std::sqrt(all.count * static_cast<double>(all.mean.size()));
  while (chains_.back().mass < chains_.front().mass - margin) chains_.pop_back();
}

void Chains::replace_laggards(Index count) {
  drop_laggards();
  chains_.resize(count, Running(chains_.front()));
}

// Copies of one chain would agree whether or not it had found the best partition.
void Chains::add_rivals(Index count) {
  drop_laggards();
  while (chains_.size() > 1 && 2 * static_cast<Index>(chains_.size()) > count) chains_.pop_back();
  const Index parts =
      std::min({leader().count() + 2, model_.prior().most(), static_cast<Index>(blobs_.size())});
  ++steps_;
  Stream random = stream(0);
  std::vector<std::pair<Labels, Shape>> starts;
  for (auto c = static_cast<Index>(chains_.size()); c < count; ++c) {
    starts.emplace_back(round_parts(blobs_, parts, true, random), leader().shape());
  }
  if (!starts.empty()) add(starts, 4);
}

void Chains::refine(Index count, Index rounds) {
  // Rivals need some rounds to catch up.
  const Index apart = std::min<Index>(rounds / 3, 3);
  if (apart > 0) add_rivals(count);
  double best = chains_.front().mass;
  // So many idle rounds give each component a few jolts of each kind.
  for (Index round = 0, idle = 0; round < rounds && idle * count <= 2 * leader().count(); ++round) {
    if (round >= apart) replace_laggards(count);
    ++steps_;
    runtime_.run(count, [&](Index c) {
      Stream random = stream(c);
      try_jolts(chains_[c].partition, random);
    });
    run(chains_, 2, true);
    rank_chains();
    idle = round < apart || chains_.front().mass > best + kClearGain ? 0 : idle + 1;
    best = std::max(best, chains_.front().mass);
  }
}

Sampled Chains::sample(const SampleOptions& options, Index wanted, const Extension& extension) {
  replace_laggards(options.chains);
  run(chains_, options.warmup, false);
  Sampled found;
  Index done = options.warmup;
  for (Index more = options.iterations - done; more > 0;) {
    // The sweeps so far are the warm-up of these.
    replace_laggards(options.chains);
    std::vector<Record> records(options.chains * kStretches);
    run(chains_, more, false, [&](Index c, Index sweep) {
      if ((more - 1 - sweep) % kThinning > 0) return;
      records[c * kStretches + sweep * kStretches / more].add(chains_[c].partition, wanted);
    });
    found = summarised(records, model_.prior().most());
    done += more;
    more = extension(found.trace) > 0 ? done : 0;
  }
  return found;
}

}  // namespace qb::stream
