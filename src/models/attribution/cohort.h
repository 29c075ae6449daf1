// The rows together, which teach each other how common and how large each component is.
#pragma once

#include <optional>

#include "models/attribution/row.h"

namespace qb::attribution {

struct Options {
  Noise noise;
  bool learns_size;
  std::optional<Prior> prior;  // if it is not to be learnt
  int warmup;
  int kept;
};

// Means over the kept sweeps.
struct Summary {
  Table present, amounts, squares;  // for each row and component
  Prior prior;                      // of a new row
  double size;
};

// `amounts` is the start, with a row for each row of the counts.
Summary attribute(const Counts& counts, Table amounts, const Options& options,
                  const Runtime& runtime);

}  // namespace qb::attribution
