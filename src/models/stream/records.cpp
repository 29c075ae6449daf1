#include "models/stream/records.h"

#include <numeric>

#include "models/stream/dips.h"

namespace qb::stream {
namespace {

// At most so many draws are compared with each candidate for the one that is reported.
constexpr Index kCompared = 64;

Labels blob_clusters(const Labels& components, const Labels& clusters) {
  Labels own(components.size());
  for (std::size_t b = 0; b < own.size(); ++b) own[b] = clusters[components[b]];
  return own;
}

// Twice the pairs of points that one labelling joins and the other parts (Binder 1978).
double disagreement(const Sketch& blobs, const Labels& a, const Labels& b) {
  Matrix both = Matrix::Zero(*std::max_element(a.begin(), a.end()) + 1,
                             *std::max_element(b.begin(), b.end()) + 1);
  for (std::size_t k = 0; k < a.size(); ++k) both(a[k], b[k]) += blobs[k].count;
  return both.rowwise().sum().squaredNorm() + both.colwise().sum().squaredNorm() -
         2 * both.squaredNorm();
}

// The best score may belong to a draw that joins its components as few others do. So of each
// stretch's best draw with `count` clusters, this is the one that agrees best with all the draws.
Draw central_draw(std::vector<Record>& records, Index count) {
  std::vector<const Labels*> all;
  for (const Record& record : records) {
    for (const Labels& labels : record.labels) all.push_back(&labels);
  }
  Draw central;
  std::pair<double, double> least{-kImpossible, 0};
  for (Record& record : records) {
    record.best.resize(count);
    Draw& draw = record.best.back();
    if (draw.blobs.empty()) continue;
    Labels components;
    for (const Blob& blob : draw.blobs) components.push_back(blob.component);
    const Labels own = blob_clusters(components, draw.clusters);
    std::pair<double, double> loss{0, -draw.score};
    for (std::size_t k = 0; k < all.size(); k += 1 + all.size() / kCompared) {
      loss.first += disagreement(draw.blobs, own, *all[k]);
    }
    if (loss >= least) continue;
    least = loss;
    central = std::move(draw);
  }
  return central;
}

}  // namespace

void Record::add(const Partition& partition, Index wanted) {
  const Labels clusters = clusters_of(partition, wanted);
  const Index count = *std::max_element(clusters.begin(), clusters.end()) + 1;
  trace.add({{"clusters", static_cast<double>(count)},
             {"components", static_cast<double>(partition.count())},
             {"shape", static_cast<double>(partition.shape())}});
  labels.push_back(blob_clusters(partition.labels(), clusters));
  best.resize(std::max<std::size_t>(best.size(), count));
  if (partition.score() <= best[count - 1].score) return;
  best[count - 1] = draw_of(partition);
  best[count - 1].clusters = clusters;
}

Sampled summarised(std::vector<Record>& records, Index most) {
  Sampled all{{}, Vector::Zero(most), {}};
  for (const Record& record : records) {
    if (!record.trace.names.empty()) all.trace.names = record.trace.names;
    for (const auto& row : record.trace.rows) {
      ++all.counts[static_cast<Index>(row[0]) - 1];
      all.trace.rows.push_back(row);
    }
  }
  all.counts /= all.counts.sum();
  Index likeliest = 0;
  all.counts.maxCoeff(&likeliest);
  all.best = central_draw(records, likeliest + 1);
  return all;
}

Draw draw_of(const Partition& partition) {
  Draw draw{partition.blobs(),         partition.components(), partition.newcomer(),
            Labels(partition.count()), partition.shape(),      partition.score()};
  std::iota(draw.clusters.begin(), draw.clusters.end(), 0);
  for (std::size_t b = 0; b < draw.blobs.size(); ++b) {
    draw.blobs[b].component = partition.labels()[b];
  }
  return draw;
}

}  // namespace qb::stream
