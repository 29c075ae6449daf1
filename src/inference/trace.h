// What the loops record and report.
#pragma once

#include <functional>
#include <vector>

#include "runtime/runtime.h"

namespace qb {

// One row for each sweep.
using Trace = std::vector<std::vector<double>>;

// Called after each sweep with the sweeps done so far. It throws to stop the fit.
using Progress = std::function<void(Index)>;

}  // namespace qb
