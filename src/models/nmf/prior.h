// The prior of NMF. A component's entries have density f(x / scale) / scale, and its scale has
// density h.
#pragma once

#include "inference/archive.h"
#include "math/scale_density.h"
#include "math/take.h"
#include "runtime/registry.h"

namespace qb::nmf {

// Minus the log prior of entries is linear * sum + square * squares, for a scale of 1.
struct Penalty {
  double linear;
  double square;
};

// Some entries of one component. The count is a multiple of kMaxLanes.
struct EntryBatch {
  Index count;
  const double* means;
  double linear;  // of the penalty, at the component's scale
  double* rates;  // each entry's multiplier of that; 1 unless the law sets it
  double* costs;  // what each rate adds to the objective; 0 unless the law sets it
};

// f, as exp(-penalty) or as a mixture of that over a rate for each entry. See laws/.
class EntryLaw {
 public:
  virtual ~EntryLaw() = default;
  virtual Penalty penalty() const = 0;

  // The log of the integral of f as the law writes it.
  virtual double log_mass() const = 0;

  virtual bool has_rates() const { return false; }
  virtual void update_rates(const EntryBatch& /*entries*/, const Take& /*take*/,
                            Isa /*isa*/) const {}
};

// h. See laws/.
class ScaleLaw {
 public:
  virtual ~ScaleLaw() = default;

  // Multiplies the density by h, and returns the log of h's constant factor.
  virtual double include(ScaleDensity& density) const = 0;
};

struct Prior {
  std::shared_ptr<const EntryLaw> entries;
  std::shared_ptr<const ScaleLaw> scales;
  bool adapts;  // to the data; if not, it is taken exactly as given
  bool sparse;  // it may learn that a share of the entries are exactly 0
};

// Over some of a component's entries, in expectation under VB.
struct EntrySums {
  double count = 0;  // of those that are not exactly 0
  double sum = 0;    // of each entry times its rate
  double squares = 0;

  EntrySums& operator+=(const EntrySums& other) {
    count += other.count;
    sum += other.sum;
    squares += other.squares;
    return *this;
  }

  void archive(Archive& archive) { archive("count", count)("sum", sum)("squares", squares); }
};

class Scale {
 public:
  // A scale that is `fixed` ignores its entries.
  // Its mode is never taken below `least_mode`.
  Scale(double value, bool fixed, double least_mode = 0) : fixed_(fixed), least_mode_(least_mode) {
    set(std::log(value));
  }

  void update(const Prior& prior, const EntrySums& entries, const Take& take);

  double value() const { return 1 / inverse_; }
  double log_value() const { return log_; }
  Penalty penalty(const EntryLaw& law) const;

  // Minus the expected log prior of the entries and the scale, less the scale's entropy. It holds
  // just after update().
  double objective() const { return objective_; }

  void archive(Archive& archive) {
    archive("fixed", fixed_)("inverse", inverse_)("inverse_square", inverse_square_);
    archive("objective", objective_)("least_mode", least_mode_)("log", log_);
  }

 private:
  void set(double log_value);

  bool fixed_;
  double least_mode_;
  double inverse_ = 0;
  double inverse_square_ = 0;
  double log_ = 0;
  double objective_ = 0;
};

}  // namespace qb::nmf
