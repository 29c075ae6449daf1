#include "models/intensity/output.h"

namespace qb::intensity {
namespace {

// One row: what the prior expects of a line of the mean size.
Table prior_means(const Model& model, int axis) {
  const Side& side = model.side(axis);
  const double size = model.data().total_sizes[axis] / side.lines();
  Table means(1, model.rank());
  for (Index k = side.known(); k < model.rank(); ++k) means(0, k) = size * side.level(k);
  return means;
}

}  // namespace

Vector component_sizes(const Table& profiles, Index known) {
  Vector sizes = sum_rows(profiles, {0, profiles.rows()});
  sizes.head(known).setOnes();
  return sizes;
}

void write_side(const Table& lines, const Table& unseen, const Vector& factors, double* out,
                Index step) {
  for (Index i = 0; i <= lines.rows(); ++i) {
    const double* row = i < lines.rows() ? lines.row(i) : unseen.row(0);
    for (Index k = 0; k < lines.cols(); ++k) out[i * step + k] = row[k] * factors[k];
  }
}

void write_optimum(const Model& model, const FactorArrays<double>& out) {
  const Values means = model.means();
  const Vector sizes = component_sizes(means[1], model.known());
  for (const int axis : {0, 1}) {
    const Side& side = model.side(axis);
    const FactorSide<double>& written = out.sides[axis];
    write_side(means[axis], prior_means(model, axis), axis == 0 ? sizes : sizes.cwiseInverse(),
               written.factors, out.rank);
    for (Index i = 0; written.covariance && i <= side.size(); ++i) {
      for (Index k = 0; k < out.rank; ++k) {
        const double mean = k < side.known() ? 0 : written.factors[i * out.rank + k];
        const double shape = i < side.size() ? side.shape(i, k) : side.prior_shape(k);
        written.covariance[i * out.rank + k] = mean * mean / shape;
      }
    }
  }
}

}  // namespace qb::intensity
