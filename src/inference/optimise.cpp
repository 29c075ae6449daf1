#include "inference/optimise.h"

#include <cmath>
#include <stdexcept>

namespace qb {

void Optimisation::step() {
  const double objective = model_.sweep();
  if (!std::isfinite(objective)) throw std::range_error("the objective is not finite");
  std::vector<double>& row = trace_.emplace_back(model_.monitored());
  row.insert(row.begin(), objective);

  const double gain = (previous_ - objective) / model_.objective_unit();
  const bool settled = options_.tolerance > 0 && gain < options_.tolerance;
  // A change after the last sweep would leave unknowns that were never fitted.
  const bool changed = sweeps() < options_.iterations && model_.restructure(gain, settled);
  converged_ = settled && !changed;
  previous_ = objective;
  if (changed) previous_ = kIncomparable;
}

void Optimisation::archive(Archive& archive) {
  archive.list(trace_, {});
  archive(previous_, dynamic_cast<Archivable&>(model_));
}

Optimised optimise(Optimisable& model, const OptimiseOptions& options, const Progress& progress) {
  Optimisation loop(model, options);
  loop.finish(progress);
  return {loop.trace(), loop.converged()};
}

}  // namespace qb
