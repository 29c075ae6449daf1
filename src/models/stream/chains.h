// A mixture's chains. A search from several starts, in each shape, finds where they begin.
#pragma once

#include "models/stream/records.h"

namespace qb::stream {

class Chains {
 public:
  // `batch` sets these chains' random numbers apart from those of other refits.
  Chains(Sketch blobs, CountPrior prior, std::uint64_t seed, std::uint64_t batch,
         const Runtime& runtime)
      : blobs_(std::move(blobs)),
        model_(std::move(prior), whole(blobs_).count),
        seed_(seed),
        batch_(batch),
        runtime_(runtime) {}

  // Each adds chains. The first starts from these labels, in each shape.
  void resume(const Labels& labels, Index sweeps);
  void search(Index sweeps);

  // Takes so many chains to better partitions, for as long as they find some, up to `rounds`.
  void refine(Index count, Index rounds);

  const Partition& leader() const { return chains_.front().partition; }

  // For a prior that fixes the count. Components that overlap are no use as a division of the
  // points, so they share a covariance, and this is the partition with the best score, which
  // favours clean borders, among those with no remnant.
  const Partition& divide(Index sweeps);

  // `wanted` is the number of clusters, or 0 to find it.
  Sampled sample(const SampleOptions& options, Index wanted, const Extension& extension);

 private:
  struct Running {
    Partition partition;
    double mass = 0;  // its mean over the later sweeps of the last run
  };

  using Watcher = std::function<void(Index chain, Index sweep)>;

  Stream stream(Index chain) const;
  void add(const std::vector<std::pair<Labels, Shape>>& starts, Index sweeps);
  void run(std::vector<Running>& chains, Index sweeps, bool searching, const Watcher& watch = {});
  void rank_chains();
  void drop_laggards();
  void replace_laggards(Index count);
  void add_rivals(Index count);

  Sketch blobs_;
  Conjugate model_;
  std::uint64_t seed_;
  std::uint64_t batch_;
  const Runtime& runtime_;
  std::uint64_t steps_ = 0;
  std::vector<Running> chains_;  // the best first
};

}  // namespace qb::stream
