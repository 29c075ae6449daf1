#include "data/describe.h"

#include <cmath>

#include "math/simd.h"

namespace qb {
namespace {

// Calls `visit` on each vector of the range, the last one padded with NaN.
template <Index W, class Visit>
QB_INLINE void for_vectors(const double* values, Range range, Visit& visit) {
  Index k = range.begin;
  for (; k + W <= range.end; k += W) visit.add(Simd<W>::at(values + k));
  typename Simd<W>::Vec last = {};
  for (Index w = 0; w < W; ++w) last[w] = k + w < range.end ? values[k + w] : std::nan("");
  visit.add(&last);
}

// Counts and extremes; `mean` gets the sum of the values times `share`.
struct Scan {
  template <Index W>
  struct Lanes {
    using Vec = typename Simd<W>::Vec;
    double share;
    Vec lowest, highest, known = {}, negative = {}, sum = {};

    QB_INLINE void add(const Vec* values) {
      const Vec x = *values;
      const Vec zero = {};
      const auto present = x >= zero - std::numeric_limits<double>::infinity();
      lowest = x < lowest ? x : lowest;
      highest = x > highest ? x : highest;
      known += present ? zero + 1.0 : zero;
      negative += x < zero ? zero + 1.0 : zero;
      sum += present ? x * share : zero;
    }
  };

  template <Index W>
  QB_INLINE static Description run(const double* values, Range range, double share) {
    using Vec = typename Simd<W>::Vec;
    Description total;
    Lanes<W> lanes{share, Vec{} + total.lowest, Vec{} + total.highest};
    for_vectors<W>(values, range, lanes);
    total.missing = range.size();
    for (Index w = 0; w < W; ++w) {
      total += {-static_cast<Index>(lanes.known[w]), static_cast<Index>(lanes.negative[w]),
                lanes.lowest[w], lanes.highest[w], lanes.sum[w]};
    }
    return total;
  }
};

struct Squares {
  template <Index W>
  struct Lanes {
    using Vec = typename Simd<W>::Vec;
    double centre, shrink;
    Vec sum = {};

    QB_INLINE void add(const Vec* values) {
      const Vec x = *values;
      const Vec square = (x - centre) * shrink * ((x - centre) * shrink);
      sum += square > Vec{} ? square : Vec{};
    }
  };

  template <Index W>
  QB_INLINE static double run(const double* values, Range range, double centre, double shrink) {
    Lanes<W> lanes{centre, shrink};
    for_vectors<W>(values, range, lanes);
    return Simd<W>::sum(&lanes.sum);
  }
};

}  // namespace

Description& Description::operator+=(const Description& other) {
  missing += other.missing;
  negative += other.negative;
  lowest = std::min(lowest, other.lowest);
  highest = std::max(highest, other.highest);
  mean += other.mean;
  return *this;
}

Description describe(const double* values, Index count, const Runtime& runtime) {
  const Blocks blocks = split_evenly(count, 8, kMaxLanes);
  const auto all = static_cast<double>(count);
  Description total = runtime.sum(blocks, Description{}, [&](Range range) {
    return dispatch<Scan>(runtime.isa(), values, range, 1 / all);
  });
  const double known = all - static_cast<double>(total.missing);
  if (known == 0) return total;
  total.mean = std::clamp(total.mean * (all / known), total.lowest, total.highest);
  const double reach = total.highest - total.lowest;
  if (reach == 0 || !std::isfinite(reach)) return total;
  const double squares = runtime.sum(blocks, 0.0, [&](Range range) {
    return dispatch<Squares>(runtime.isa(), values, range, total.mean, 1 / reach);
  });
  total.sd = reach * std::sqrt(squares / known);
  return total;
}

}  // namespace qb
