// Losses of a linear predictor, in expectation when that predictor is normal.
#pragma once

#include "math/table.h"

namespace qb::regression {

// The response is a proportion for logit and probit, and -1 or 1 for zero_one and hinge.
struct Loss {
  enum class Kind { gaussian, logit, probit, poisson, zero_one, hinge, quantile } kind;
  double level;  // of the quantile
};

// For a run of rows: what a loss is given, and what it gives.
class Terms {
 public:
  explicit Terms(Index count) : table_(6, count) {}

  Index count() const { return table_.cols(); }
  Index padded_count() const { return table_.stride(); }
  double* response() { return table_.row(0); }
  double* mean() { return table_.row(1); }
  double* variance() { return table_.row(2); }
  double* value() { return table_.row(3); }
  double* slope() { return table_.row(4); }
  double* curvature() { return table_.row(5); }

 private:
  Table table_;
};

// Fills in the expected loss and its first two derivatives in the mean. With `certain`, every
// variance is 0.
void evaluate(const Loss& loss, Terms& terms, bool certain, Isa isa);

}  // namespace qb::regression
