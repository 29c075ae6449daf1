#include "models/completion/lag.h"

namespace qb::completion {

VarianceLag::VarianceLag(const Cells& cells)
    : lagged_{Vector::Zero(cells.along(0).rows), Vector::Zero(cells.along(0).cols)} {}

void VarianceLag::apply(Predictors& at, int axis, const Runtime& runtime) {
  const auto each_cell = [&](const auto& visit) {
    for (Index i = 0; i < at.cells.rows; ++i) {
      for (Index e = at.cells.start[i]; e < at.cells.start[i + 1]; ++e) {
        visit(axis == 0 ? i : at.cells.index[e], e);
      }
    }
  };
  Vector& lagged = lagged_[axis];
  Matrix sums = Matrix::Zero(2, lagged.size());
  each_cell([&](Index line, Index e) {
    sums(0, line) += at.weight(e);
    sums(1, line) += at.weight(e) * at.variance[e];
  });
  if (axis == 1) merge(sums, runtime);
  Vector ratios = Vector::Ones(lagged.size());
  for (Index line = 0; line < lagged.size(); ++line) {
    if (sums(1, line) <= 0) continue;
    const double present = sums(1, line) / sums(0, line);
    // The swing grows by half the variance in each sweep, and this step cancels it.
    lagged[line] += (present - lagged[line]) / (1 + std::min(present, lagged[line]) / 2);
    ratios[line] = lagged[line] / present;
  }
  each_cell([&](Index line, Index e) { at.variance[e] *= ratios[line]; });
}

}  // namespace qb::completion
