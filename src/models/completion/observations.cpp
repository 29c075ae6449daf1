#include "models/completion/observations.h"

namespace qb::completion {

Vector Working::sitting_errors(const Cells& cells, int axis, Range lines,
                               const Vector& other_weights) const {
  Vector errors = Vector::Zero(lines.size());
  const SparseView along = cells.along(axis);
  for (Index i = lines.begin; i < lines.end && !sitting_variances[axis].empty(); ++i) {
    for (Index e = along.start[i]; e < along.start[i + 1]; ++e) {
      errors[i - lines.begin] +=
          sitting_variances[axis][e] * weight_of(other_weights, along.index[e]);
    }
  }
  return errors;
}

Observations::Observations(const Cells& cells, const CellSource& source,
                           std::optional<Response> response, const std::optional<SittingTree>& tree,
                           const Runtime& runtime)
    : response_(std::move(response)),
      lag_(cells.lines(0) == static_cast<double>(cells.along(0).rows)) {
  if (tree) sittings_.emplace(*tree, source, runtime);
  if (!are_plain()) crossing_ = std::make_shared<Buffer<std::int32_t>>(cells.crossing());
}

void Observations::add_sittings(Predictors& at) const {
  for (Index e = 0; sittings_ && e < at.cells.entries(); ++e) {
    at.mean[e] += sittings_->mean(e);
    at.variance[e] += sittings_->variance(e);
  }
}

// Gaussian noise is its own site.
Sites Observations::sites(const Predictors& at, double alpha, const Take& take,
                          const Runtime& runtime) const {
  if (response_) return response_->sites(at, alpha, take, runtime);
  const Index count = at.cells.entries();
  return {Buffer<double>(at.cells.value, at.cells.value + count),
          Buffer<double>(at.weights, at.weights + (at.weights ? count : 0))};
}

Matrix Observations::window_sums(const Predictors& at, const Sites& sites,
                                 const NoiseLevels& noise) const {
  if (!sittings_) return {};
  Matrix sums = Matrix::Zero(sittings_->levels()[0].mean.size(), 2);
  for (Index i = 0; i < at.cells.rows; ++i) {
    for (Index e = at.cells.start[i]; e < at.cells.start[i + 1]; ++e) {
      const double weight = (sites.weights.empty() ? 1 : sites.weights[e]) *
                            weight_of(noise.row_weights, i) *
                            weight_of(noise.column_weights, at.cells.index[e]);
      sums(sittings_->window(e), 0) += weight;
      sums(sittings_->window(e), 1) += weight * (sites.values[e] - at.mean[e] + sittings_->mean(e));
    }
  }
  return sums * (response_ ? sites.precision : noise.precision);
}

Working Observations::working(Sites sites, const Runtime& runtime) const {
  Working out{
      {std::move(sites.values)}, {std::move(sites.weights)}, {}, sites.precision, sites.remainder};
  if (sittings_) {
    const auto count = static_cast<Index>(out.values[0].size());
    out.sitting_variances[0].resize(count);
    for (Index e = 0; e < count; ++e) {
      out.values[0][e] -= sittings_->mean(e);
      out.sitting_variances[0][e] =
          (out.weights[0].empty() ? 1 : out.weights[0][e]) * sittings_->variance(e);
    }
  }
  for (auto* array : {&out.values, &out.weights, &out.sitting_variances}) {
    (*array)[1] = by_column((*array)[0], *crossing_, runtime);
  }
  return out;
}

Working Observations::settle(Predictors at, const NoiseLevels& noise, const Learning& how,
                             const Runtime& runtime) {
  add_sittings(at);
  if (overshoots() && !how.take.is_draw()) lag_.apply(at, runtime);
  if (response_) response_->learn(at, how, runtime);
  Sites found = sites(at, how.alpha, how.take, runtime);
  if (sittings_) {
    Matrix sums = how.alpha * window_sums(at, found, noise);
    merge(sums, runtime);
    sittings_->update(sums, how.shared, how.take);
  }
  return working(std::move(found), runtime);
}

Working Observations::present(Predictors at, const Runtime& runtime) const {
  add_sittings(at);
  return working(sites(at, 1, Take::moments(), runtime), runtime);
}

void Observations::archive(Archive& archive) {
  if (response_) response_->archive(archive);
  if (overshoots()) archive("lag", lag_);
  if (sittings_) archive("sittings", *sittings_);
}

}  // namespace qb::completion
