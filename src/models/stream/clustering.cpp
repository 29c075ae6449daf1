#include "models/stream/clustering.h"

#include <limits>
#include <numeric>

#include "models/stream/classifier.h"

namespace qb::stream {
namespace {

// Until so many points have been read, each is a blob until its batch ends. A sweep over them costs
// no more than one over pooled blobs, whose scatters must be factorised.
constexpr double kExactPoints = 2000;

constexpr Index kCompressedBlobs = 2 * kMostBlobs / 3;

// Of each start: among single points, and among pooled ones, which move less.
constexpr Index kSearchSweeps = 16;
constexpr Index kBriefSweeps = 6;

// The first points of a new cluster must not be pooled with an old one, so those of short batches
// wait until there are this many.
constexpr double kMostWaiting = 30;

double loose_points(const Sketch& sketch) {
  double points = 0;
  for (const Blob& blob : sketch) points += blob.count < kFewestPoints ? blob.count : 0;
  return points;
}

Vector row_values(const MatrixView& x, Index row) {
  Vector values(x.cols);
  for (Index j = 0; j < x.cols; ++j) values[j] = x(row, j);
  return values;
}

}  // namespace

double Clustering::points() const {
  return std::accumulate(sketch_.begin(), sketch_.end(), 0.0,
                         [](double sum, const Blob& blob) { return sum + blob.count; });
}

Chains Clustering::chains(bool fixed) const {
  const Index count = std::min(options_.clusters, static_cast<Index>(sketch_.size()));
  return {framed(sketch_, frame_, options_.rounding),
          fixed ? fixed_count(count, frame_.size())
                : open_count(points(), options_.most_components, frame_.size()),
          options_.sampling.seed, static_cast<std::uint64_t>(points()), runtime_};
}

// A new blob starts with the nearest old one, or with the other new ones if there is none.
Labels Clustering::present_labels() const {
  std::vector<Vector> points(sketch_.size());
  for (std::size_t b = 0; b < sketch_.size(); ++b) frame_.place(sketch_[b].mean, points[b]);
  Labels labels;
  for (std::size_t a = 0; a < sketch_.size(); ++a) {
    std::pair<double, Index> nearest{-kImpossible, std::max<Index>(sketch_[a].component, 0)};
    for (std::size_t b = 0; b < sketch_.size() && sketch_[a].component < 0; ++b) {
      if (sketch_[b].component < 0) continue;
      nearest = std::min(nearest, {(points[a] - points[b]).squaredNorm(), sketch_[b].component});
    }
    labels.push_back(nearest.second);
  }
  return labels;
}

void Clustering::adopt(Draw draw) {
  for (std::size_t b = 0; b < sketch_.size(); ++b) {
    const Blob& drawn = draw.blobs[b];
    sketch_[b].component = drawn.component;
    for (const Index j : drawn.holes) {
      sketch_[b].mean[frame_.columns[j]] = frame_.value(j, drawn.mean[j]);
    }
  }
  found_.best = std::move(draw);
}

// Sets the frame. If no column varies, that settles the fit.
bool Clustering::set_frame() {
  frame_ = frame_of(sketch_, options_.rounding);
  if (frame_.size() > 0) return true;
  for (Blob& blob : sketch_) blob.component = 0;
  const Component all{points(), 1, {}, {}};
  found_ = {{{}, {all}, all, {0}, Shape::kFull}, Vector::Unit(options_.most_components, 0), {}};
  return false;
}

void Clustering::refit_briefly(Index sweeps) {
  if (!set_frame()) return;
  Chains runs = chains(false);
  runs.resume(present_labels(), sweeps / 2);
  if (sweeps > 0) runs.search(sweeps);
  adopt(draw_of(runs.leader()));
}

void Clustering::refit(const Extension& extension) {
  if (!set_frame()) return;
  const Index sweeps = points() > kExactPoints ? kBriefSweeps : kSearchSweeps;
  Chains open = chains(false);
  open.resume(present_labels(), sweeps / 2);
  open.search(sweeps);
  open.refine(options_.sampling.chains, options_.refinements);
  found_ = open.sample(options_.sampling, options_.clusters, extension);
  const Labels& clusters = found_.best.clusters;
  // Left to itself, the mixture may have fewer components than the clusters that were asked for.
  if (*std::max_element(clusters.begin(), clusters.end()) + 1 < options_.clusters) {
    Chains fixed = chains(true);
    found_.best = draw_of(fixed.divide(sweeps));
    const auto count = static_cast<Index>(found_.best.clusters.size());
    found_.counts = Vector::Unit(options_.most_components, count - 1);
  }
  adopt(found_.best);
}

Matrix Clustering::places() const {
  const std::vector<Component>& components = found_.best.components;
  const Classifier classifier(components);
  Matrix all = Matrix::Zero(frame_.size(), static_cast<Index>(sketch_.size()));
  Vector point, whitened;
  for (Index b = 0; b < all.cols(); ++b) {
    const Index component = sketch_[b].component;
    if (component < 0) continue;
    frame_.place(sketch_[b].mean, point);
    classifier.whiten(component, point, whitened);
    all.col(b) = whitened * std::sqrt(components[component].freedom);
  }
  return all;
}

std::vector<Clustering::Arrival> Clustering::route(const MatrixView& x, const MatrixView& guesses,
                                                   Range rows) const {
  std::vector<Component> choices = found_.best.components;
  // More than the prior's own weight: a blob that proves needless costs little.
  choices.emplace_back(found_.best.newcomer).size = 1;
  const Classifier classifier(choices);
  std::vector<std::vector<Index>> members(choices.size());
  for (Index b = 0; b < static_cast<Index>(sketch_.size()); ++b) {
    if (sketch_[b].component >= 0) members[sketch_[b].component].push_back(b);
  }
  const Matrix homes = places();
  const Blob all = whole(sketch_);
  const auto seen = static_cast<std::uint64_t>(all.count);
  std::vector<Arrival> arrivals(rows.size());
  runtime_.for_each(split_evenly(rows, classifier.work_per_point()), [&](Range block) {
    Stream stream({options_.sampling.seed, 0, 0}, seen, block.begin - rows.begin);
    Vector point, whitened;
    for (Index i = block.begin; i < block.end; ++i) {
      auto& [home, values] = arrivals[i - rows.begin];
      frame_.place(values = row_values(x, i), point);
      const std::vector<Index> holes = holes_of(point);
      const Index component = classifier.draw(point, holes, stream);
      for (const Index j : holes_of(values)) values[j] = guesses(i, j);
      for (const Index j : holes) values[frame_.columns[j]] = frame_.value(j, point[j]);
      classifier.whiten(component, point, whitened);
      whitened *= std::sqrt(choices[component].freedom);
      std::pair<double, Index> nearest{std::numeric_limits<double>::infinity(), -1};
      for (const Index b : members[component]) {
        nearest = std::min(nearest, {(homes.col(b) - whitened).squaredNorm(), b});
      }
      home = nearest.second;
      // A column that has been constant is not in the frame, so a change in it is always new.
      for (Index j = 0; j < x.cols && frame_.size() < x.cols; ++j) {
        if (all.scatter[packed_at(j, j)] == 0 && values[j] != all.mean[j]) home = -1;
      }
    }
  });
  return arrivals;
}

// Returns the row that it stopped before, which is early if the sketch fills.
Index Clustering::take_rows(const MatrixView& x, const MatrixView& guesses, Range rows) {
  Index row = rows.begin;
  for (Arrival& arrival : route(x, guesses, rows)) {
    if (static_cast<Index>(sketch_.size()) >= kMostBlobs) break;
    Blob& blob = arrival.home < 0 ? sketch_.emplace_back(x.cols) : sketch_[arrival.home];
    blob.take(1, arrival.values -= blob.mean);
    ++row;
  }
  return row;
}

void Clustering::read(const MatrixView& x, const MatrixView& guesses, const Extension& extension) {
  constexpr double kLongestRun = 1 << 15;
  const double before = points();
  Index row = 0;
  const auto seen = [&] { return before + static_cast<double>(row); };
  for (; row < x.rows && seen() < kExactPoints; ++row) {
    sketch_.emplace_back(x.cols).take(1, row_values(guesses, row));
    sketch_.back().holes = holes_of(row_values(x, row));
  }
  double fitted_at = row > 0 ? 0 : before;
  if (row == 0) refit_briefly(0);
  while (row < x.rows) {
    if (static_cast<Index>(sketch_.size()) >= kMostBlobs || seen() >= 2 * fitted_at) {
      refit_briefly(fitted_at == 0 ? kSearchSweeps : kBriefSweeps);
      compress(sketch_, places(), kCompressedBlobs, 0);
      fitted_at = seen();
    }
    const auto length = static_cast<Index>(std::min(seen() / 2, kLongestRun));
    row = take_rows(x, guesses, {row, std::min(x.rows, row + length)});
  }
  refit(extension);
  // Among fewer points, pooled ones would span clusters that only later points tell apart.
  if (seen() <= static_cast<double>(kMostBlobs)) return;
  const bool waits = std::max(static_cast<double>(x.rows), loose_points(sketch_)) < kMostWaiting;
  const bool overflows = static_cast<Index>(sketch_.size()) > kMostBlobs;
  compress(sketch_, places(), overflows ? kCompressedBlobs : kMostBlobs, waits ? 0 : kFewestPoints);
}

}  // namespace qb::stream
