// A Markov chain over partitions of the blobs: Gibbs moves of one blob, sequentially allocated
// splits and merges (Dahl 2003), and slice moves of what the clusters share.
#pragma once

#include "models/stream/conjugate.h"

namespace qb::stream {

struct PartitionDraw {
  std::vector<Index> labels;  // from 0, in the order of first appearance
  Index clusters;
  Hyper hyper;
  double score;
};

class Partition {
 public:
  // A blob whose label is -1 is placed in the first sweep. The blobs must outlive it.
  Partition(const std::vector<Sums>& blobs, Conjugate model, std::vector<Index> labels,
            Hyper hyper);

  PartitionDraw sweep(Stream& stream);

 private:
  struct Cluster {
    Sums sums;
    double score;
  };

  void move(Index blob, Stream& stream);
  void split_or_merge(Stream& stream);
  void move_hyper(Stream& stream);
  void remove_cluster(Index cluster);
  Index clusters() const { return static_cast<Index>(clusters_.size()); }

  // Puts the clusters in order, and sums them afresh, which clears rounding.
  void recount();

  const std::vector<Sums>& blobs_;
  Conjugate model_;
  std::vector<Index> labels_;
  Hyper hyper_;
  std::vector<Cluster> clusters_;
};

}  // namespace qb::stream
