// What is remembered of a stream: a bounded number of blobs, each a few nearby points of one
// cluster.
#pragma once

#include <vector>

#include "math/linear.h"

namespace qb::stream {

struct Blob {
  double count = 0;
  Vector mean;
  Vector scatter;      // about the mean, packed
  Index cluster = -1;  // -1 until it has one

  explicit Blob(Index columns)
      : mean(Vector::Zero(columns)), scatter(Vector::Zero(packed_size(columns))) {}

  // `gap` is the joining points' mean less this one's. Their own scatter is left to the caller.
  void take(double more, const Vector& gap);
  void absorb(const Blob& other);
};

// In the order of their first points.
using Sketch = std::vector<Blob>;

Blob whole(const Sketch& sketch);

// Joins the pairs that lose least, by Ward's measure with these weights on the columns, until
// `size` are left. Only blobs of one cluster are joined.
void compress(Sketch& sketch, Index size, const Vector& weights);

// One or two points can be read back from their mean and scatter.
constexpr double kFewestPoints = 3;

// Joins each blob with fewer points to the nearest of its cluster, by the same measure.
void pool_small_blobs(Sketch& sketch, const Vector& weights);

}  // namespace qb::stream
