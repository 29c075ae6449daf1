#include "models/completion/gibbs.h"

#include "models/completion/growth.h"
#include "models/completion/rescale.h"

namespace qb::completion {
namespace {

// About the side's mean, since a constant can pass between the factors and the offsets.
Matrix centred_squares(const Side& side, Index rank) {
  const Matrix sums = side.total().col(side.dimension()).head(rank);
  return side.total().topLeftCorner(rank, rank) -
         product(sums, sums.transpose()) / static_cast<double>(side.size());
}

}  // namespace

void add_spare_components(Model& model, Index columns) {
  const Index spare = columns - model.rank();
  if (spare <= 0) return;
  const Table zeros(model.side(1 - model.first_axis()).size(), spare);
  model.add_components(zeros, Vector::Constant(spare, faint(model) / 4));
}

void Gibbs::sweep(const SweepKey& key) {
  seed_ = key.seed;
  if (model_.term_products().size() > 0) rescale(model_, key);
  model_.update_sides(&key);
  model_.update_variances(&key);
}

std::vector<double> Gibbs::monitored() const {
  const Index rank = model_.rank();
  const Side& rows = model_.side(0);
  const Side& cols = model_.side(1);
  const double squares =
      centred_squares(rows, rank).cwiseProduct(centred_squares(cols, rank)).sum();
  std::vector<double> values{
      model_.noise().sd(),
      std::sqrt(std::max(squares, 0.0) / static_cast<double>(rows.size() * cols.size()))};
  for (Index e = 0; e < watched_.count; ++e) {
    const double* u = rows.updated_mean(watched_.row[e] - 1);
    const double* v = cols.updated_mean(watched_.col[e] - 1);
    values.push_back(dot(u, v, rank) + (model_.settings().offsets ? u[rank] + v[rank] : 0));
  }
  return values;
}

void Gibbs::keep(Index slot) {
  write(model_, slot, &seed_, out_);
  sigma_[slot] = model_.noise().sd();
}

}  // namespace qb::completion
