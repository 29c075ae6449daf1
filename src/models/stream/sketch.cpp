#include "models/stream/sketch.h"

#include <tuple>

namespace qb::stream {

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
        const double distance = weights.dot((sketch[a].mean - sketch[b].mean).cwiseAbs2());
        pairs.emplace_back(distance / (1 / sketch[a].count + 1 / sketch[b].count), a, b);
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
    sketch.erase(std::remove_if(sketch.begin(), sketch.end(),
                                [](const Blob& blob) { return blob.count == 0; }),
                 sketch.end());
  }
}

}  // namespace qb::stream
