#include "models/nmf/output.h"

namespace qb::nmf {
namespace {

void write_rows(const Side& side, Index first_row, const std::vector<Index>& order,
                const Vector& factors, Index slot, Index draws, const FactorSide<double>& out) {
  const Index rank = side.rank();
  for (Index i = 0; i < side.size(); ++i) {
    const Index place = ((first_row + i) * draws + slot) * rank;
    for (Index l = 0; l < rank; ++l) {
      const Index k = order[l];
      out.factors[place + l] = side.means(i, k) * factors[k];
      if (out.covariance)
        out.covariance[place + l] = side.variances(i, k) * factors[k] * factors[k];
    }
  }
}

}  // namespace

void write(const Model& model, const std::vector<Index>& order, const Take& take, Index slot,
           const Output& out) {
  Vector sizes = sum_rows(model.side(1).means, {0, model.side(1).size()});
  for (Index l = 0; l < model.rank(); ++l) {
    if (l < model.known() || sizes[l] == 0) sizes[l] = 1;
  }
  for (const int axis : {0, 1}) {
    const Vector factors = axis == 0 ? sizes : sizes.cwiseInverse();
    const Side prior = model.prior_row(axis, take);
    const FactorSide<double>& side = out.factors.sides[axis];
    write_rows(model.side(axis), 0, order, factors, slot, out.factors.draws, side);
    write_rows(prior, side.size - 1, order, factors, slot, out.factors.draws, side);
  }
  for (Index l = 0; l < model.rank(); ++l) {
    out.scales[slot * model.rank() + l] = model.scale(order[l]).value() * sizes[order[l]];
  }
}

}  // namespace qb::nmf
