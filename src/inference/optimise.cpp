#include "inference/optimise.h"

#include <cmath>
#include <stdexcept>

namespace qb {

void Optimisation::step() {
  const double objective = model_.sweep();
  if (!std::isfinite(objective)) throw std::range_error("the objective is not finite");
  trace_.add(trace_row(objective));

  const double gain = model_.gain(previous_ - objective);
  const bool settled = options_.tolerance > 0 && gain < options_.tolerance;
  bool changed = false;
  // A change after the last sweep would leave unknowns that were never fitted.
  if (sweeps() < options_.iterations) {
    changed = model_.restructure(gain, settled);
  } else if (const std::optional<double> standing = model_.cut_short()) {
    trace_.rows.pop_back();
    trace_.add(trace_row(*standing));
    changed = true;
  }
  converged_ = settled && !changed && model_.complete();
  previous_ = objective;
  if (changed) previous_ = kIncomparable;
}

Monitored Optimisation::trace_row(double objective) const {
  Monitored row = model_.monitored();
  row.insert(row.begin(), {"objective", objective});
  return row;
}

void Optimisation::archive(Archive& archive) {
  archive("trace", trace_.rows)("previous", previous_)("search", dynamic_cast<Archivable&>(model_));
  // Only a sweep makes a loaded fit whole, however few are allowed now.
  if (archive.loading()) options_.iterations = std::max(options_.iterations, sweeps() + 1);
}

Optimised optimise(Optimisable& model, const OptimiseOptions& options, const Progress& progress) {
  Optimisation loop(model, options);
  loop.finish(progress);
  return {loop.trace(), loop.converged()};
}

}  // namespace qb
