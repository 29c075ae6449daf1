// Counter-based random streams: what a stream yields depends on its key alone, not on which
// thread reads it or when.
#pragma once

#include <threefry.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace qb {

struct SweepKey {
  std::uint64_t seed = 0;
  std::uint64_t chain = 0;
  std::uint64_t sweep = 0;
};

// The distributions are written out because those of <random> differ between standard libraries.
class Stream {
 public:
  // `block` names a group of unknowns within the sweep, and `row` a part of that group.
  Stream(const SweepKey& key, std::uint64_t block, std::uint64_t row = 0) {
    engine_.set_key(key.seed, key.chain, key.sweep, block);
    engine_.set_counter(0, row);
  }

  // On the open interval (0, 1).
  double uniform() { return (static_cast<double>(engine_() >> 12) + 0.5) * 0x1p-52; }

  // A whole number from 0 to count - 1.
  std::ptrdiff_t below(std::ptrdiff_t count) {
    return static_cast<std::ptrdiff_t>(static_cast<double>(count) * uniform());
  }

  template <class Items>
  void shuffle(Items& items) {
    for (std::ptrdiff_t k = 1; k < static_cast<std::ptrdiff_t>(items.size()); ++k) {
      std::swap(items[k], items[below(k + 1)]);
    }
  }

  // A place among the log weights, which it overwrites.
  std::ptrdiff_t by_log_weight(double* weights, std::ptrdiff_t count) {
    const double most = *std::max_element(weights, weights + count);
    double total = 0;
    for (std::ptrdiff_t k = 0; k < count; ++k) {
      weights[k] = total += weights[k] - most > -40 ? std::exp(weights[k] - most) : 0;
    }
    return std::lower_bound(weights, weights + count - 1, total * uniform()) - weights;
  }

  // Marsaglia's polar method, which makes two at a time.
  double normal() {
    has_spare_ = !has_spare_;
    if (!has_spare_) return spare_;
    while (true) {
      const double x = 2 * uniform() - 1;
      const double y = 2 * uniform() - 1;
      const double radius = x * x + y * y;
      if (radius >= 1) continue;
      const double factor = std::sqrt(-2 * std::log(radius) / radius);
      spare_ = y * factor;
      return x * factor;
    }
  }

  // Rate 1, by Marsaglia and Tsang (2000).
  double gamma(double shape) {
    const double boost = shape < 1 ? std::pow(uniform(), 1 / shape) : 1;
    const double d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
    while (true) {
      const double z = normal();
      const double root = 1 + z / std::sqrt(9 * d);
      const double v = root * root * root;
      if (v > 0 && std::log(uniform()) < z * z / 2 + d * (1 - v + std::log(v))) {
        return d * v * boost;
      }
    }
  }

 private:
  sitmo::threefry_13_64 engine_;
  double spare_ = 0;
  bool has_spare_ = false;
};

}  // namespace qb
