// Clusters a stream in one pass. A point joins a blob of the cluster that it is drawn into, or
// starts a blob if it looks new. From time to time the blobs are clustered afresh, so that an early
// mistake can be undone without the points.
#pragma once

#include "inference/sample.h"
#include "models/stream/classifier.h"
#include "models/stream/partition.h"

namespace qb::stream {

// Up to this many points, every blob is one point and the posterior is exact.
constexpr Index kMostBlobs = 600;

struct StreamOptions {
  Index most_clusters;
  Vector rounding;  // the variance that rounding adds to each column
  SampleOptions sampling;
};

class Clustering {
 public:
  // `hyper` has an entry for every column, varying or not.
  Clustering(Sketch sketch, Hyper hyper, StreamOptions options, const Runtime& runtime)
      : sketch_(std::move(sketch)),
        hyper_(std::move(hyper)),
        options_(std::move(options)),
        runtime_(runtime) {}

  void read(const MatrixView& x);

  const Sketch& sketch() const { return sketch_; }
  const Hyper& hyper() const { return hyper_; }
  const Frame& frame() const { return frame_; }
  const std::vector<Component>& components() const { return components_; }

  // The chance of 1, 2, ... clusters.
  const Vector& counts() const { return counts_; }

 private:
  double points() const;
  void set_frame();
  Sums standardised(const Blob& blob) const;
  std::vector<PartitionDraw> sample(const std::vector<Sums>& blobs, const Conjugate& model,
                                    Index sweeps, Index warmup) const;
  void refit(Index sweeps, Index warmup);
  void describe_clusters();
  Hyper varying_hyper() const;
  Vector column_weights() const;

  // For each of the rows, its blob, or -1 for a new one.
  std::vector<Index> route(const MatrixView& x, Range rows) const;

  Sketch sketch_;
  Hyper hyper_;
  StreamOptions options_;
  const Runtime& runtime_;
  Frame frame_;
  std::vector<Component> components_;
  Component newcomer_{};
  Vector counts_;
};

}  // namespace qb::stream
