// A Markov chain over partitions of the blobs: Gibbs moves of one blob, sequentially allocated
// splits and merges (Dahl 2003), and moves of the shape and of what the components share.
#pragma once

#include "models/stream/conjugate.h"

namespace qb::stream {

class Partition {
 public:
  Partition(Sketch blobs, const Conjugate& model, Labels labels, Shape shape);

  // Learns what the components share, and leaves the blobs where they are.
  void adapt(Stream& stream);

  // `attempts` counts the splits and merges that it proposes.
  void sweep(Index attempts, bool may_change_shape, Stream& stream);

  // These three are for a search, and do not keep the posterior. The first two take a component at
  // random, and share it among the others or cut it in two. anneal() must follow them: it makes
  // `passes` of Gibbs moves, with their odds to a power that rises from `power` to 1.
  void dissolve(Stream& stream);
  void cleave(Stream& stream);
  void anneal(double power, Index passes, Stream& stream);

  const Sketch& blobs() const { return blobs_; }
  const Labels& labels() const { return labels_; }  // in the order of first appearance
  Index count() const { return model_.count(); }
  double size(Index component) const { return model_.size(component); }

  // The fewest points that make one of so many clusters more than a remnant.
  double fair_size(Index clusters) const {
    return model_.points() / static_cast<double>(2 * clusters);
  }

  Shape shape() const { return shape_; }
  double score() const { return score_; }

  // The log posterior of the partitions about this one: the score, and the entropy of the last
  // Gibbs moves. The score alone would favour components that do not overlap.
  double mass() const { return score_ + entropy_; }

  std::vector<Component> components() const;
  Component newcomer() const { return model_.predictive(count()); }

 private:
  // `power` flattens the blob's odds. Below 1 it starts no component, and nor does one that
  // `leaves` its own.
  void move(Index blob, Stream& stream, double power = 1, bool leaves = false);
  std::vector<Index> members(Index component) const;
  void split_or_merge(Stream& stream);
  void move_hyper(Stream& stream);
  void move_shape(Stream& stream);
  void fill_holes(Stream& stream);
  double trial_score(Shape shape, const Hyper& hyper, const Sketch& sums);

  // Puts the components in order, and sums them afresh, which clears rounding.
  void recount();
  void rescore();

  Sketch blobs_;
  Labels labels_;
  Shape shape_;
  Sketch totals_;
  Hyper hyper_;
  Conjugate model_;
  Conjugate trial_;
  double score_ = 0;
  double entropy_ = 0;
  Vector gains_;
};

}  // namespace qb::stream
