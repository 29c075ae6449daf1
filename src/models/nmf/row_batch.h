// The inner loop of an NMF sweep. Rows are independent given the other side, so a batch of them
// fills the vector lanes while the components are updated one after another.
#pragma once

#include "models/nmf/conditional.h"

namespace qb::nmf {

constexpr Index kBatchRows = 32;

struct BatchTotals {
  std::vector<EntrySums> sums;
  double cost;
};

BatchTotals update_rows(Side& side, Range rows, const Statistics& statistics, const Update& how,
                        Isa isa);

}  // namespace qb::nmf
