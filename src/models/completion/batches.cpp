#include "models/completion/batches.h"

#include "math/gaussian_batch.h"

namespace qb::completion {
namespace {

// Step t has the weight t^-kForgetting.
constexpr double kForgetting = 0.75;

// The map of a column's (regressors, target) that a map of the rows' (factors, offset, 1) implies.
Matrix map_of_sums(Matrix map, bool offsets) {
  if (!offsets) return map;
  const Index row = map.rows() - 1;
  const Index col = map.cols() - 1;
  map.row(row).swap(map.row(row - 1));
  map.col(col).swap(map.col(col - 1));
  map.row(row) *= -1;
  map.col(col) *= -1;
  return map;
}

// to = kept * to + added * from
void mix(Table& to, double kept, const Table& from, double added, const Runtime& runtime) {
  to.reshape(from.rows(), from.cols());
  runtime.for_each(split_evenly(to.rows(), 4 * to.cols()), [&](Range lines) {
    for (Index j = lines.begin; j < lines.end; ++j) {
      row_of(to, j) = kept * row_of(to, j) + added * row_of(from, j);
    }
  });
}

}  // namespace

// Follows the rotations and drops since the last pass. Returns false if there are new components,
// of which the old sums know nothing.
bool Batches::carry_over(Model& model) {
  const Mode& rows = model.factors().mode(0);
  const Matrix& map = rows.side.pending();
  if (steps_ == 0 || map.size() == 0) return true;
  if (map.rowwise().squaredNorm().minCoeff() == 0) return false;
  transform_packed(blended_, map_of_sums(map, model.factors().prior().offsets), rows.runtime);
  return true;
}

Updated Batches::update_columns(Model& model, const BlockPrior& prior) const {
  Side& columns = model.factors().side(1);
  mix(columns.begin_update(), 0, blended_, 1, model.factors().mode(1).runtime);
  return model.update(1, {0, columns.size()}, prior, Take::moments());
}

// The noise follows too. Left at its first guess, it would shrink the components at every step.
void Batches::step(Model& model, const Table& batch_sums, const BlockPrior& prior) {
  const double size = std::pow(static_cast<double>(++steps_), -kForgetting);
  mix(blended_, 1 - size, batch_sums, size * static_cast<double>(count_),
      model.factors().mode(1).runtime);
  model.noise().update_shared(1, update_columns(model, prior).errors, Take::moments());
}

// The rows' weights are part of the sums, so they change only between passes.
void Batches::update_row_weights(Model& model) {
  const LineNoise& noise = model.noise().lines(0);
  if (steps_ == 0 || !noise.uneven()) return;
  const double before = noise.weighted_sum(row_errors_);
  model.noise().update_lines(0, row_errors_, Take::moments());
  if (before > 0) blended_ *= noise.weighted_sum(row_errors_) / before;
}

double Batches::improve(Model& model) {
  const Take take = Take::moments();
  Factorisation& factors = model.factors();
  update_row_weights(model);
  const bool stepping = carry_over(model);
  model.begin_sweep(take);
  const std::array<BlockPrior, 2> priors{factors.line_prior(0, take), factors.line_prior(1, take)};
  const Index size = factors.side(0).size();
  const Range cols{0, factors.side(1).size()};
  Updated rows = no_update(factors.dimension());
  Table batch_sums;
  Table pass_sums;
  for (Index b = 0; b < count_; ++b) {
    const Range batch{b * size / count_, (b + 1) * size / count_};
    model.accumulate(0, batch, cols, factors.side(0).begin_update());
    rows.append(model.update(0, batch, priors[0], take));
    model.accumulate(1, cols, batch, batch_sums);
    mix(pass_sums, 1, batch_sums, 1, factors.mode(1).runtime);
    if (stepping && b + 1 < count_) step(model, batch_sums, priors[1]);
  }
  ++steps_;
  blended_ = std::move(pass_sums);
  const Updated columns = update_columns(model, priors[1]);
  row_errors_ = rows.errors;
  factors.finish_update(0, rows, take);
  factors.finish_update(1, columns, take);
  model.noise().update_lines(1, columns.errors, take);
  return model.finish_sweep(columns.errors);
}

}  // namespace qb::completion
