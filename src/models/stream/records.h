// What is kept of a mixture's draws: the chance of each number of clusters, and one draw to report.
#pragma once

#include "inference/sample.h"
#include "models/stream/partition.h"

namespace qb::stream {

struct Draw {
  Sketch blobs;  // with their components, and their holes filled
  std::vector<Component> components;
  Component newcomer;
  Labels clusters;  // of the components
  Shape shape;
  double score = kImpossible;
};

struct Sampled {
  Draw best;      // a central one of the draws with the likeliest number of clusters
  Vector counts;  // the chance of 1, 2, ... clusters
  Trace trace;    // of the draws that were counted, chain after chain
};

// One stretch of a chain's draws.
struct Record {
  Trace trace;
  std::vector<Labels> labels;  // the blobs' clusters in each draw
  std::vector<Draw> best;      // by its score, for each number of clusters

  // `wanted` is the number of clusters, or 0 to find it.
  void add(const Partition& partition, Index wanted);
};

Sampled summarised(std::vector<Record>& records, Index most);

// With each component a cluster.
Draw draw_of(const Partition& partition);

}  // namespace qb::stream
