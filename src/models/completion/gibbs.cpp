#include "models/completion/gibbs.h"

namespace qb::completion {
namespace {

// About the side's mean, since a constant can pass between the factors and the offsets.
Matrix centred_squares(const Side& side, Index rank) {
  const Matrix sums = side.total().col(side.dimension()).head(rank);
  return side.total().topLeftCorner(rank, rank) -
         product(sums, sums.transpose()) / side.total()(side.dimension(), side.dimension());
}

}  // namespace

void add_spare_components(Model& model, Index columns) {
  Factorisation& factors = model.factors();
  const Index spare = columns - factors.rank();
  if (spare <= 0) return;
  const Table zeros(factors.side(model.last_axis()).size(), spare);
  // On large, sparse data the spare components come to be used, and they shrink faster than they
  // grow.
  const double variance = model.least_visible() * (model.is_relaxed() ? 4 : 0.25);
  factors.add_components(model.last_axis(), zeros, Vector::Constant(spare, variance));
}

void Gibbs::sweep(const SweepKey& key) {
  seed_ = key.seed;
  model_.draw(key);
}

Monitored Gibbs::monitored() const {
  const Index rank = model_.factors().rank();
  const Side& rows = model_.factors().mode(0).side;
  const Side& cols = model_.factors().mode(1).side;
  const double squares =
      centred_squares(rows, rank).cwiseProduct(centred_squares(cols, rank)).sum();
  Monitored values{{"sigma", model_.noise().shared().sd()},
                   {"signal", std::sqrt(std::max(squares, 0.0) /
                                        static_cast<double>(rows.size() * cols.size()))}};
  if (const std::optional<Response>& response = model_.observations().response()) {
    const Vector nuisance = response->parameters();
    for (Index k = 0; k < nuisance.size(); ++k) values.emplace_back("nuisance", nuisance[k]);
  }
  for (Index e = 0; e < watched_.count; ++e) {
    const double* u = rows.updated_mean(watched_.row[e] - 1);
    const double* v = cols.updated_mean(watched_.col[e] - 1);
    values.emplace_back(
        "cell", dot(u, v, rank) + (model_.factors().prior().offsets ? u[rank] + v[rank] : 0));
  }
  return values;
}

void Gibbs::keep(Index slot) {
  // The weights are sums over the draws, and chains that go on replace their draws.
  for (int axis = 0; axis < 2 && slot == 0; ++axis) {
    std::fill_n(out_.weights[axis], model_.factors().mode(axis).side.size(), 0.0);
  }
  write(model_, slot, Take::draw({seed_, 0, 0}), out_);
  sigma_[slot] = model_.noise().shared().sd();
}

}  // namespace qb::completion
