// A regression on a few of many variables, and the prior on which they are.
#pragma once

#include "models/sparse/columns.h"

namespace qb::sparse {

// The log weight of what is not allowed. It is finite, so that differences of it are numbers.
constexpr double kBarred = -1e200;

// A run of columns that enters the model together.
struct Variable {
  Index first;
  Index width;
  bool graded;  // it may use just its first few columns, as a curve does
  bool kept;    // it never leaves
};

// The log prior of the number of terms in a curve: geometric, up to `most`.
inline double log_terms_prior(Index terms, Index most) {
  constexpr double kRatio = 0.8;
  return static_cast<double>(terms - 1) * std::log(kRatio) +
         std::log((1 - kRatio) / (1 - std::pow(kRatio, most)));
}

struct Problem {
  Columns columns;
  std::vector<Variable> variables;
  Vector response;  // standardised, or 0 and 1
  bool binary;
  double alpha;
  Index free;     // the variables that are not kept
  Index ceiling;  // on how many of those are in the model
  Isa isa;

  Index rows() const { return columns.rows(); }

  // The prior odds of adding a given variable to `size` free ones. A size has a prior of 0.9 to its
  // power, shared evenly among its models.
  double entry_odds(Index size) const {
    return 0.9 * static_cast<double>(size + 1) / static_cast<double>(free - size);
  }
};

}  // namespace qb::sparse
