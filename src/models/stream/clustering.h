// Clusters a stream in one pass. A point joins a blob of the component that it is drawn into, or
// starts a blob if it looks new. From time to time the blobs are clustered afresh, so that an early
// mistake can be undone without the points.
#pragma once

#include "models/stream/chains.h"
#include "models/stream/frame.h"

namespace qb::stream {

// A sketch has at most so many blobs between batches.
constexpr Index kMostBlobs = 600;

struct StreamOptions {
  Index most_components;
  Index clusters;   // 0 to find their number
  Vector rounding;  // the variance that rounding adds to each column
  SampleOptions sampling;
  Index refinements;  // the most rounds of jolts before sampling
};

class Clustering {
 public:
  Clustering(Sketch sketch, StreamOptions options, const Runtime& runtime)
      : sketch_(std::move(sketch)), options_(std::move(options)), runtime_(runtime) {}

  // `x` has NaN in its holes, where `guesses` has first guesses. `extension` says if chains go on.
  void read(const MatrixView& x, const MatrixView& guesses, const Extension& extension);

  const Sketch& sketch() const { return sketch_; }
  const Frame& frame() const { return frame_; }
  const Sampled& found() const { return found_; }

 private:
  // Where a row goes: to a blob, or to a new one if `home` is -1.
  struct Arrival {
    Index home = -1;
    Vector values;  // with its holes filled
  };

  double points() const;
  bool set_frame();
  Chains chains(bool fixed) const;
  Labels present_labels() const;
  void adopt(Draw draw);
  void refit_briefly(Index sweeps);
  void refit(const Extension& extension);
  Matrix places() const;
  std::vector<Arrival> route(const MatrixView& x, const MatrixView& guesses, Range rows) const;
  Index take_rows(const MatrixView& x, const MatrixView& guesses, Range rows);

  Sketch sketch_;
  StreamOptions options_;
  const Runtime& runtime_;
  Frame frame_;
  Sampled found_;
};

}  // namespace qb::stream
