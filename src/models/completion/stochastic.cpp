#include "models/completion/stochastic.h"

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
bool Stochastic::carry_over() {
  const Matrix& map = model().side(0).pending();
  if (steps_ == 0 || map.size() == 0) return true;
  if (map.rowwise().squaredNorm().minCoeff() == 0) return false;
  transform_packed(blended_, map_of_sums(map, model().settings().offsets), model().runtime());
  return true;
}

Updated Stochastic::update_columns(const Table& sums, const BlockPrior& prior) {
  Side& columns = model().side(1);
  mix(columns.begin_update(), 0, sums, 1, model().runtime());
  return model().update(1, {0, columns.size()}, prior, nullptr);
}

// The noise follows too. Left at its first guess, it would shrink the components at every step.
void Stochastic::step(const Table& batch_sums, const BlockPrior& prior) {
  const double size = std::pow(static_cast<double>(++steps_), -kForgetting);
  mix(blended_, 1 - size, batch_sums, size * static_cast<double>(batches_), model().runtime());
  const Vector errors = update_columns(blended_, prior).errors;
  model().update_noise(model().line_noise(1).weighted_sum(errors), nullptr);
}

// The rows' weights are part of the sums, so they change only between passes.
void Stochastic::update_row_weights() {
  const LineNoise& noise = model().line_noise(0);
  if (steps_ == 0 || !noise.uneven()) return;
  const double before = noise.weighted_sum(row_errors_);
  model().update_line_noise(0, row_errors_, nullptr);
  if (before > 0) blended_ *= noise.weighted_sum(row_errors_) / before;
}

void Stochastic::update_sides() {
  Model& m = model();
  update_row_weights();
  const bool stepping = carry_over();
  const std::array<BlockPrior, 2> priors{m.line_prior(0, nullptr), m.line_prior(1, nullptr)};
  const Range cols{0, m.side(1).size()};
  Updated rows = no_update(m.dimension());
  Table batch_sums;
  Table pass_sums;
  for (Index b = 0; b < batches_; ++b) {
    const Range batch{b * m.side(0).size() / batches_, (b + 1) * m.side(0).size() / batches_};
    m.accumulate(0, batch, cols, m.side(0).begin_update());
    rows.append(m.update(0, batch, priors[0], nullptr));
    m.accumulate(1, cols, batch, batch_sums);
    mix(pass_sums, 1, batch_sums, 1, m.runtime());
    if (stepping && b + 1 < batches_) step(batch_sums, priors[1]);
  }
  ++steps_;
  blended_ = std::move(pass_sums);
  const Updated columns = update_columns(blended_, priors[1]);
  row_errors_ = rows.errors;
  m.finish_side(0, rows, false);
  m.finish_side(1, columns, false);
  m.update_line_noise(1, columns.errors, nullptr);
}

void Stochastic::archive(Archive& archive) {
  Variational::archive(archive);
  archive(steps_, blended_);
  archive.lines(0, row_errors_);
}

}  // namespace qb::completion
