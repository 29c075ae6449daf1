// What an unknown takes from its conditional. A model builds each conditional once: MAP takes its
// mode, VB its moments, and the sampler a draw.
#pragma once

#include "math/random.h"

namespace qb {

class Take {
 public:
  static Take mode() { return {Kind::mode, {}, 0, 0}; }
  static Take moments() { return {Kind::moments, {}, 0, 0}; }
  static Take draw(const SweepKey& key) { return {Kind::draw, key, 0, 0}; }

  bool is_mode() const { return kind_ == Kind::mode; }
  bool is_moments() const { return kind_ == Kind::moments; }
  bool is_draw() const { return kind_ == Kind::draw; }

  // The same with a stream of its own, for a group of unknowns or a part of that group.
  Take within(std::uint64_t block, std::uint64_t row = 0) const {
    return {kind_, key_, block, row};
  }

  Stream& stream() const { return stream_; }

  // A draw or else the mean, of the gamma with rate 1 and of the standard normal.
  double gamma(double shape) const { return is_draw() ? stream_.gamma(shape) : shape; }
  double normal() const { return is_draw() ? stream_.normal() : 0; }

 private:
  enum class Kind { mode, moments, draw };

  Take(Kind kind, const SweepKey& key, std::uint64_t block, std::uint64_t row)
      : kind_(kind), key_(key), stream_(key, block, row) {}

  Kind kind_;
  SweepKey key_;
  mutable Stream stream_;
};

}  // namespace qb
