// Scoring weights on fixed shortlists of columns: see R/engine-neighbours-trial.R.
#pragma once

#include <cstdint>

#include "runtime/runtime.h"

namespace qb::neighbours {

// Each row has `length` cells.
struct Shortlists {
  Index length;
  const std::int32_t* columns;  // from 1; 0 if the cell is empty
  const double* sizes;          // of each row
  const double* terms;
  const double* repeats;  // or null
  const double* lifts;    // these two are for each column
  const double* bases;
};

// Adds the discounted gain of each of the `rows`' hits that is among its first `judged`. The hits
// are places from 1, in order. A tie counts as half a place.
void add_gains(const Shortlists& lists, Range rows, const std::int32_t* first_hit,
               const std::int32_t* last_hit, Index judged, double* gains);

}  // namespace qb::neighbours
