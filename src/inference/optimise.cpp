#include "inference/optimise.h"

#include <cmath>
#include <limits>
#include <stdexcept>

namespace qb {

Optimised optimise(Optimisable& model, const OptimiseOptions& options, const Progress& progress) {
  constexpr double kIncomparable = std::numeric_limits<double>::infinity();
  Optimised result;
  double previous = kIncomparable;
  for (Index done = 1; done <= options.iterations && !result.converged; ++done) {
    const double objective = model.sweep();
    if (!std::isfinite(objective)) throw std::range_error("the objective is not finite");
    std::vector<double>& row = result.trace.emplace_back(model.monitored());
    row.insert(row.begin(), objective);
    progress(done);

    const double gain = (previous - objective) / model.objective_unit();
    const bool settled = options.tolerance > 0 && gain < options.tolerance;
    // A change after the last sweep would leave unknowns that were never fitted.
    const bool changed = done < options.iterations && model.restructure(gain, settled);
    result.converged = settled && !changed;
    previous = objective;
    if (changed) previous = kIncomparable;
  }
  return result;
}

}  // namespace qb
