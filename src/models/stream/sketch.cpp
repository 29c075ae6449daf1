#include "models/stream/sketch.h"

#include <limits>
#include <tuple>

namespace qb::stream {
namespace {

double joining_cost(const Blob& a, const Blob& b, const Vector& weights) {
  return weights.dot((a.mean - b.mean).cwiseAbs2()) / (1 / a.count + 1 / b.count);
}

void erase_empty_blobs(Sketch& sketch) {
  sketch.erase(std::remove_if(sketch.begin(), sketch.end(),
                              [](const Blob& blob) { return blob.count == 0; }),
               sketch.end());
}

// The blob of the same cluster that is cheapest to join to blob `a`, or `a` if there is none.
std::size_t nearest_blob(const Sketch& sketch, std::size_t a, const Vector& weights) {
  std::size_t nearest = a;
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t b = 0; b < sketch.size(); ++b) {
    if (b == a || sketch[b].count == 0 || sketch[b].cluster != sketch[a].cluster) continue;
    const double cost = joining_cost(sketch[a], sketch[b], weights);
    if (cost >= least) continue;
    least = cost;
    nearest = b;
  }
  return nearest;
}

}  // namespace

void Blob::take(double more, const Vector& gap) {
  const double share = more / (count + more);
  double* entry = scatter.data();
  for (Index i = 0; i < gap.size(); ++i) {
    const double scaled = count * share * gap[i];
    for (Index j = 0; j <= i; ++j) *entry++ += scaled * gap[j];
  }
  mean += share * gap;
  count += more;
}

void Blob::absorb(const Blob& other) {
  take(other.count, other.mean - mean);
  scatter += other.scatter;
}

Blob whole(const Sketch& sketch) {
  Blob all(sketch.front().mean.size());
  for (const Blob& blob : sketch) all.absorb(blob);
  return all;
}

void compress(Sketch& sketch, Index size, const Vector& weights) {
  while (static_cast<Index>(sketch.size()) > size) {
    std::vector<std::tuple<double, std::size_t, std::size_t>> pairs;
    for (std::size_t a = 0; a < sketch.size(); ++a) {
      for (std::size_t b = a + 1; b < sketch.size(); ++b) {
        if (sketch[a].cluster != sketch[b].cluster) continue;
        pairs.emplace_back(joining_cost(sketch[a], sketch[b], weights), a, b);
      }
    }
    if (pairs.empty()) return;
    // Costs go stale as blobs grow, so a round takes only the cheapest pairs, and each blob once.
    const Index taken =
        std::min<Index>(static_cast<Index>(pairs.size()), static_cast<Index>(sketch.size()) - size);
    std::partial_sort(pairs.begin(), pairs.begin() + taken, pairs.end());
    std::vector<bool> touched(sketch.size());
    for (Index k = 0; k < taken; ++k) {
      const auto [cost, a, b] = pairs[k];
      if (touched[a] || touched[b]) continue;
      touched[a] = touched[b] = true;
      sketch[a].absorb(sketch[b]);
      sketch[b].count = 0;
    }
    erase_empty_blobs(sketch);
  }
}

void pool_small_blobs(Sketch& sketch, const Vector& weights) {
  for (std::size_t start = 0; start < sketch.size(); ++start) {
    for (std::size_t a = start; sketch[a].count > 0 && sketch[a].count < kFewestPoints;) {
      const std::size_t b = nearest_blob(sketch, a, weights);
      if (b == a) break;
      const std::size_t later = std::max(a, b);
      a = std::min(a, b);
      sketch[a].absorb(sketch[later]);
      sketch[later].count = 0;
    }
  }
  erase_empty_blobs(sketch);
}

}  // namespace qb::stream
