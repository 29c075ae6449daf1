// The prior of NMF. A component's entries have density f(x / scale) / scale, and its scale has
// density h.
#pragma once

#include "inference/archive.h"
#include "math/scale_density.h"

namespace qb::nmf {

// What each unknown takes from its conditional.
enum class Take { mode, moments, draw };

struct EntryLaw {
  enum class Kind { exponential, truncated_gaussian, heavy_tail } kind;
  double location;  // f is exp(2 location x - x^2) for the truncated Gaussian
  double tail;      // f is (1 + x)^-tail for the heavy tail: an exponential with a gamma rate
};

struct ScaleLaw {
  enum class Kind { inverse_gamma, gamma, uniform } kind;
  double shape;
  double rate;
  double upper;
};

struct Prior {
  EntryLaw entries;
  ScaleLaw scales;
};

// Over some of a component's entries, in expectation under VB.
struct EntrySums {
  double count = 0;
  double sum = 0;  // under the heavy tail, of each entry times its rate
  double squares = 0;

  EntrySums& operator+=(const EntrySums& other) {
    count += other.count;
    sum += other.sum;
    squares += other.squares;
    return *this;
  }

  void archive(Archive& archive) { archive(count, sum, squares); }
};

// Minus the log prior of entries is linear * sum + square * squares, for a scale of 1.
struct Penalty {
  double linear;
  double square;
};

class Scale {
 public:
  // A scale that is `fixed` ignores its entries.
  Scale(double value, bool fixed) : fixed_(fixed) { set(std::log(value)); }

  void update(const Prior& prior, const EntrySums& entries, Take take, Stream& stream);

  double value() const { return 1 / inverse_; }
  Penalty penalty(const EntryLaw& law) const;

  // Minus the expected log prior of the entries and the scale, less the scale's entropy. It holds
  // just after update().
  double objective() const { return objective_; }

  void archive(Archive& archive) { archive(fixed_, inverse_, inverse_square_, objective_); }

 private:
  void set(double log_value);

  bool fixed_;
  double inverse_ = 0;
  double inverse_square_ = 0;
  double objective_ = 0;
};

}  // namespace qb::nmf
