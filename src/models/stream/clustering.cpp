#include "models/stream/clustering.h"

#include <array>
#include <limits>
#include <numeric>
#include <stdexcept>

namespace qb::stream {
namespace {

// Of each chain, in a fit on the way through a batch.
constexpr Index kBriefSweeps = 16;

// The first points of a new cluster must not be pooled with an old one, so those of short batches
// wait until there are this many.
constexpr double kMostWaiting = 30;

double loose_points(const Sketch& sketch) {
  double points = 0;
  for (const Blob& blob : sketch) points += blob.count < kFewestPoints ? blob.count : 0;
  return points;
}

bool scores_less(const PartitionDraw& a, const PartitionDraw& b) { return a.score < b.score; }

}  // namespace

double Clustering::points() const {
  return std::accumulate(sketch_.begin(), sketch_.end(), 0.0,
                         [](double sum, const Blob& blob) { return sum + blob.count; });
}

void Clustering::set_frame() {
  const Blob all = whole(sketch_);
  frame_.columns.clear();
  Vector scales(all.mean.size());
  for (Index j = 0; j < all.mean.size(); ++j) {
    scales[j] = std::sqrt(all.scatter[packed_at(j, j)] / all.count);
    if (!std::isfinite(scales[j])) throw std::range_error("the squares of the values overflow");
    if (scales[j] > 1e-13 * std::abs(all.mean[j])) frame_.columns.push_back(j);
  }
  const auto d = static_cast<Index>(frame_.columns.size());
  frame_.centres.resize(d);
  frame_.scales.resize(d);
  for (Index j = 0; j < d; ++j) {
    frame_.centres[j] = all.mean[frame_.columns[j]];
    frame_.scales[j] = scales[frame_.columns[j]];
  }
}

Sums Clustering::standardised(const Blob& blob) const {
  const std::vector<Index>& columns = frame_.columns;
  const Index d = frame_.centres.size();
  Vector mean(d);
  Sums sums(1 + d + packed_size(d));
  sums[0] = blob.count;
  for (Index i = 0, k = 1 + d; i < d; ++i) {
    mean[i] = (blob.mean[columns[i]] - frame_.centres[i]) / frame_.scales[i];
    sums[1 + i] = blob.count * mean[i];
    for (Index j = 0; j <= i; ++j, ++k) {
      // Without the rounding, tied values would be clusters of infinite density.
      const double scatter = blob.scatter[packed_at(columns[i], columns[j])] +
                             (i == j ? blob.count * options_.rounding[columns[i]] : 0);
      sums[k] = scatter / frame_.scales[i] / frame_.scales[j] + blob.count * mean[i] * mean[j];
    }
  }
  return sums;
}

Hyper Clustering::varying_hyper() const {
  Hyper known(frame_.centres.size() + 2);
  for (Index j = 0; j + 2 < known.size(); ++j) known[j] = hyper_[frame_.columns[j]];
  known.tail(2) = hyper_.tail(2);
  return known;
}

// One chain goes on from the present clusters, or from one. The other starts from many small ones,
// since merges are easier to find than splits. A chain that never comes near the other's scores is
// left out.
std::vector<PartitionDraw> Clustering::sample(const std::vector<Sums>& blobs,
                                              const Conjugate& model, Index sweeps,
                                              Index warmup) const {
  const Index d = model.columns();
  std::vector<Index> labels;
  for (const Blob& blob : sketch_) labels.push_back(blob.cluster);
  if (labels.front() < 0) std::fill(labels.begin(), labels.end(), 0);
  Hyper fine = Hyper::Constant(d + 2, -4);
  fine[d + 1] = 2;
  std::array<Partition, 2> chains{
      Partition(blobs, model, labels, varying_hyper()),
      Partition(blobs, model, std::vector<Index>(blobs.size(), -1), fine)};
  std::array<std::vector<PartitionDraw>, 2> draws;
  const auto seen = static_cast<std::uint64_t>(points());
  runtime_.with_threads_ready([&] {
    for (Index sweep = 0; sweep < sweeps; ++sweep) {
      runtime_.run(2, [&](Index chain) {
        Stream stream({options_.sampling.seed, static_cast<std::uint64_t>(chain),
                       static_cast<std::uint64_t>(sweep)},
                      seen);
        PartitionDraw draw = chains[chain].sweep(stream);
        if (sweep >= warmup) draws[chain].push_back(std::move(draw));
      });
    }
  });
  for (int chain = 0; chain < 2; ++chain) {
    const std::vector<PartitionDraw>& other = draws[1 - chain];
    if (scores_less(*std::max_element(draws[chain].begin(), draws[chain].end(), scores_less),
                    *std::min_element(other.begin(), other.end(), scores_less))) {
      return other;
    }
  }
  draws[0].insert(draws[0].end(), draws[1].begin(), draws[1].end());
  return draws[0];
}

// Keeps the best partition among those with the likeliest number of clusters.
void Clustering::refit(Index sweeps, Index warmup) {
  set_frame();
  const Index d = frame_.centres.size();
  std::vector<Sums> blobs;
  for (const Blob& blob : sketch_) blobs.push_back(standardised(blob));
  Conjugate model(d, points(), options_.most_clusters);
  std::vector<PartitionDraw> draws{{std::vector<Index>(blobs.size()), 1, hyper_.tail(2), 0}};
  if (d > 0) draws = sample(blobs, model, sweeps, warmup);
  counts_.setZero(options_.most_clusters);
  for (const PartitionDraw& draw : draws) ++counts_[draw.clusters - 1];
  counts_ /= counts_.sum();
  const Index count =
      std::max_element(counts_.data(), counts_.data() + counts_.size()) - counts_.data() + 1;
  const PartitionDraw& best =
      *std::max_element(draws.begin(), draws.end(), [&](const auto& a, const auto& b) {
        return std::pair(a.clusters == count, a.score) < std::pair(b.clusters == count, b.score);
      });
  for (Index j = 0; j < d; ++j) hyper_[frame_.columns[j]] = best.hyper[j];
  hyper_.tail(2) = best.hyper.tail(2);
  for (std::size_t b = 0; b < blobs.size(); ++b) sketch_[b].cluster = best.labels[b];
  describe_clusters();
}

void Clustering::describe_clusters() {
  Conjugate model(frame_.centres.size(), points(), options_.most_clusters);
  model.set(varying_hyper());
  const Sums nothing = 0 * standardised(sketch_.front());
  std::vector<Sums> totals;
  for (const Blob& blob : sketch_) {
    totals.resize(std::max<std::size_t>(totals.size(), blob.cluster + 1), nothing);
    totals[blob.cluster] += standardised(blob);
  }
  components_.clear();
  for (const Sums& total : totals) components_.push_back(model.predictive(total));
  newcomer_ = model.predictive(nothing);
  // More than the prior's own weight: a blob that proves needless costs little.
  newcomer_.size = 1;
}

Vector Clustering::column_weights() const {
  Vector weights = Vector::Zero(hyper_.size() - 2);
  for (Index j = 0; j < frame_.scales.size(); ++j) {
    const Index column = frame_.columns[j];
    weights[column] = std::exp(-hyper_[column]) / frame_.scales[j] / frame_.scales[j];
  }
  return weights;
}

std::vector<Index> Clustering::route(const MatrixView& x, Range rows) const {
  std::vector<Component> choices = components_;
  choices.push_back(newcomer_);
  const Classifier classifier(frame_, choices);
  std::vector<std::vector<Index>> members(choices.size());
  for (Index b = 0; b < static_cast<Index>(sketch_.size()); ++b) {
    if (sketch_[b].cluster >= 0) members[sketch_[b].cluster].push_back(b);
  }
  const Vector weights = column_weights();
  const auto seen = static_cast<std::uint64_t>(points());
  std::vector<Index> homes(rows.size(), -1);
  runtime_.for_each(split_evenly(rows, classifier.work_per_row()), [&](Range block) {
    Stream stream({options_.sampling.seed, 2, 0}, seen, block.begin - rows.begin);
    Vector point(x.cols);
    classifier.each(x, block, [&](Index i, Vector& log_weights) {
      for (Index j = 0; j < x.cols; ++j) point[j] = x(i, j);
      double nearest = std::numeric_limits<double>::infinity();
      for (const Index b : members[stream.by_log_weight(log_weights.data(), classifier.count())]) {
        const Vector& mean = sketch_[b].mean;
        const double distance = weights.dot((point - mean).cwiseAbs2());
        if (distance >= nearest) continue;
        nearest = distance;
        homes[i - rows.begin] = b;
      }
      // A column that has been constant is not in the fit, so a change in it is always new.
      if (frame_.scales.size() < x.cols &&
          ((weights.array() == 0) && (point.array() != sketch_.front().mean.array())).any()) {
        homes[i - rows.begin] = -1;
      }
    });
  });
  return homes;
}

void Clustering::read(const MatrixView& x) {
  constexpr double kLongestRun = 1 << 15;
  const auto is_full = [&] { return static_cast<Index>(sketch_.size()) >= kMostBlobs; };
  double seen = points();
  double fitted_at = seen;
  if (seen > 0) {
    set_frame();
    describe_clusters();
  }
  Vector gap(x.cols);
  for (Index row = 0; row < x.rows;) {
    const bool exact = seen < static_cast<double>(kMostBlobs);
    if (!exact && (is_full() || seen >= 2 * fitted_at)) {
      refit(kBriefSweeps, kBriefSweeps / 2);
      compress(sketch_, 2 * kMostBlobs / 3, column_weights());
      fitted_at = seen;
    }
    const Range run{
        row, std::min(x.rows, row + static_cast<Index>(std::clamp(seen / 2, 1.0, kLongestRun)))};
    for (const Index home : exact ? std::vector<Index>(run.size(), -1) : route(x, run)) {
      if (is_full()) break;
      Blob& blob = home < 0 ? sketch_.emplace_back(x.cols) : sketch_[home];
      for (Index j = 0; j < x.cols; ++j) gap[j] = x(row, j) - blob.mean[j];
      blob.take(1, gap);
      ++row;
      ++seen;
    }
  }
  refit(options_.sampling.iterations, options_.sampling.warmup);
  // Among fewer points, pooled ones would span clusters that only later points tell apart.
  if (seen > static_cast<double>(kMostBlobs) &&
      std::max(static_cast<double>(x.rows), loose_points(sketch_)) >= kMostWaiting) {
    pool_small_blobs(sketch_, column_weights());
  }
}

}  // namespace qb::stream
