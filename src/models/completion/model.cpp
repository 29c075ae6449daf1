#include "models/completion/model.h"

#include <algorithm>

#include "models/completion/accumulate.h"
#include "models/completion/output.h"

namespace qb::completion {
namespace {

Side empty_side(const Cells& cells, int axis, const Settings& settings) {
  return {cells.along(axis).rows, settings.offsets ? 1 : 0, cells.lines(axis)};
}

LineNoise first_line_noise(const Cells& cells, int axis, const Settings& settings,
                           const Runtime& runtime) {
  using Kind = LineNoise::Kind;
  const Kind uneven = settings.uneven_noise[1 - axis] ? Kind::mild : Kind::free;
  return {cells, axis, settings.uneven_noise[axis] ? uneven : Kind::even, runtime};
}

OffsetLaw first_offset_law(const Settings& settings) {
  return {0, 0, Variance(settings.offset_prior, 1)};
}

// The map whose new coordinate k is the old coordinate sources[k], or zero for -1. The offset and
// the unit follow unchanged.
Matrix selection(std::vector<Index> sources, Index old_rank, Index old_order) {
  for (Index k = old_rank; k < old_order; ++k) sources.push_back(k);
  Matrix map = Matrix::Zero(static_cast<Index>(sources.size()), old_order);
  for (Index k = 0; k < map.rows(); ++k) {
    if (sources[k] >= 0) map(k, sources[k]) = 1;
  }
  return map;
}

}  // namespace

Model::Model(const Cells& cells, const Settings& settings, const std::array<Table, 2>& features,
             const Runtime& runtime)
    : cells_(cells),
      runtimes_{runtime.over(0), runtime.over(1)},
      settings_(settings),
      sides_{empty_side(cells, 0, settings), empty_side(cells, 1, settings)},
      covariates_{Covariates(features[0], cells.lines(0), settings.relevance_prior, runtimes_[0]),
                  Covariates(features[1], cells.lines(1), settings.relevance_prior, runtimes_[1])},
      line_noise_{first_line_noise(cells, 0, settings, runtimes_[0]),
                  first_line_noise(cells, 1, settings, runtimes_[1])},
      offset_laws_{first_offset_law(settings), first_offset_law(settings)},
      noise_(settings.noise) {
  for (const int axis : {0, 1}) observe(axis);
}

void Model::start_from(const WarmStart& start) {
  for (const int axis : {0, 1}) {
    sides_[axis] = read_side(start.factors, axis, 0);
    sides_[axis].add_up(runtime(axis));
    line_noise_[axis].set_weights(start.weights[axis]);
    observe(axis);
  }
  components_.assign(start.factors.rank, Variance(settings_.component_prior, 1));
  if (!noise_.is_known()) noise_ = Variance(noise_.prior(), start.noise_variance);
  // A fit does not keep its priors' variances, which follow from the sides at little cost.
  for (int pass = 0; pass < 30; ++pass) update_priors(nullptr);
}

void Model::observe(int axis) {
  const bool needed = covariates_[axis].count() > 0;
  covariates_[axis].observe(needed ? sides_[axis].means(runtime()) : Table(0, dimension() + 1),
                            runtime(axis));
}

BlockPrior Model::block_prior(int axis) const {
  BlockPrior prior{Vector::Zero(dimension()), Vector(dimension()), {}};
  for (Index l = 0; l < rank(); ++l) prior.precision[l] = components_[l].precision();
  if (settings_.offsets) {
    prior.mean[rank()] = offset_laws_[axis].level;
    prior.precision[rank()] = offset_laws_[axis].variance.precision();
  }
  return prior;
}

BlockPrior Model::line_prior(int axis, Stream* stream) const {
  BlockPrior prior = block_prior(axis);
  const Covariates& covariates = covariates_[axis];
  if (covariates.count() == 0) return prior;
  prior.shifts =
      covariates.prior_means(covariates.coefficients(prior.precision, stream), runtime());
  return prior;
}

void Model::update_sides(const SweepKey* key) {
  for (const int axis : {first_axis(), 1 - first_axis()}) update_side(axis, key);
}

void Model::update_side(int axis, const SweepKey* key) {
  Stream draws(key ? *key : SweepKey{}, kLineBlock + axis);
  Stream* stream = key ? &draws : nullptr;
  const BlockPrior prior = line_prior(axis, stream);
  const Range lines{0, sides_[axis].size()};
  accumulate(axis, lines, {0, sides_[1 - axis].size()}, sides_[axis].begin_update());
  const Updated updated = update(axis, lines, prior, key);
  finish_side(axis, updated, key != nullptr);
  // New weights outdate the term products, so a sampler's last side makes each in turn.
  if (!key || axis == first_axis() || key->sweep % 2 == 0) {
    update_line_noise(axis, updated.errors, stream);
  }
}

bool Model::floats_suffice() const {
  const LineNoise& columns = line_noise_[1];
  const double sharpest =
      noise_.precision() * (columns.uneven() ? columns.weights().maxCoeff() : 1);
  return runtime().allows_floats(cells_.count(), sharpest);
}

void Model::accumulate(int axis, Range lines, Range others, Table& sums) {
  const Summing how{lines, others, settings_.offsets, floats_suffice()};
  completion::accumulate(cells_.along(axis), sides_[1 - axis], line_noise_[1 - axis].weights(), how,
                         sums, runtime());
  merge(sums, runtime(1 - axis), how.floats);
}

Updated Model::update(int axis, Range lines, const BlockPrior& prior, const SweepKey* key) {
  return completion::update(sides_[axis].begin_update(), prior,
                            {lines, weight(), line_noise_[axis].weights(), key, axis}, runtime());
}

void Model::finish_side(int axis, const Updated& updated, bool drawn) {
  Vector moments = updated.moments;
  merge(moments, runtime(axis));
  sides_[axis].finish_update(unpack(moments.data(), dimension() + 1), drawn);
  observe(axis);
  log_dets_[axis] = runtime(axis).merged(updated.log_det);
  term_products_ = drawn ? unpack(updated.terms.data(), dimension() + 1) : Matrix();
  squared_error_ = line_noise_[axis].weighted_sum(updated.errors);
}

void Model::update_line_noise(int axis, const Vector& errors, Stream* stream) {
  LineNoise& lines = line_noise_[axis];
  if (!lines.uneven()) return;
  const auto trade = [&] {
    noise_ = Variance(noise_.prior(), 1 / (noise_.precision() * lines.trade_with(noise_, stream)));
  };
  // VB trades first, since the weights' objective holds only just after their update.
  for (int pass = 0; pass < 4 && !stream && !noise_.is_known(); ++pass) {
    lines.update_weights(settings_.alpha, weight() * errors, lines.shape(), nullptr);
    trade();
    update_noise(lines.weighted_sum(errors), nullptr);
  }
  lines.update(settings_.alpha, weight() * errors, stream);
  if (stream && !noise_.is_known()) trade();
  term_products_ = Matrix();
  squared_error_ = lines.weighted_sum(errors);
}

void Model::transform(int axis, const Matrix& map) {
  sides_[axis].transform(map);
  covariates_[axis].transform(map);
}

void Model::update_variances(const SweepKey* key) {
  Stream draws(key ? *key : SweepKey{}, kVarianceBlock);
  Stream* stream = key ? &draws : nullptr;
  update_priors(stream);
  update_noise(squared_error_, stream);
}

void Model::update_noise(double squared_error, Stream* stream) {
  noise_.update(settings_.alpha * cells_.count(), settings_.alpha * squared_error, stream);
}

void Model::update_priors(Stream* stream) {
  for (const int axis : {0, 1}) {
    covariates_[axis].update_relevance(block_prior(axis).precision, stream);
  }
  const Vector squares = deviations(0).diagonal() + deviations(1).diagonal();
  for (Index l = 0; l < rank(); ++l) components_[l].update(lines(), squares[l], stream);
  if (settings_.offsets) {
    for (const int axis : {0, 1}) update_offset_law(axis, stream);
  }
}

void Model::update_offset_law(int axis, Stream* stream) {
  OffsetLaw& law = offset_laws_[axis];
  const double count = cells_.lines(axis);
  const double sum = sides_[axis].total()(rank() + 1, rank());
  const double squares = deviations(axis)(rank(), rank());
  const double uncertainty = 1 / (1 / settings_.level_variance + count * law.variance.precision());
  law.level = uncertainty * law.variance.precision() * sum;
  if (stream) law.level += std::sqrt(uncertainty) * stream->normal();
  law.level_uncertainty = stream ? 0 : uncertainty;
  const double level_squared = law.level * law.level + law.level_uncertainty;
  law.variance.update(count, squares - 2 * law.level * sum + count * level_squared, stream);
}

double Model::objective() const {
  const double unknowns = lines() * static_cast<double>(dimension());
  double total = noise_.objective() + (log_dets_[0] + log_dets_[1] - unknowns) / 2;
  for (const Variance& component : components_) total += component.objective();
  for (const int axis : {0, 1})
    total += covariates_[axis].objective() + line_noise_[axis].objective();
  if (!settings_.offsets) return total;
  for (const OffsetLaw& law : offset_laws_) {
    const double ratio = law.level_uncertainty / settings_.level_variance;
    total += law.variance.objective() +
             (ratio + law.level * law.level / settings_.level_variance - 1 - std::log(ratio)) / 2;
  }
  return total;
}

std::array<Matrix, 2> Model::identity_maps() const {
  const Matrix identity = Matrix::Identity(dimension() + 1, dimension() + 1);
  return {identity, identity};
}

void Model::reparametrise(const std::array<Matrix, 2>& maps,
                          const std::array<double, 2>& log_dets) {
  for (const int axis : {0, 1}) {
    transform(axis, maps[axis]);
    log_dets_[axis] -= 2 * cells_.lines(axis) * log_dets[axis];
  }
}

void Model::scale_components(const Vector& sizes, const Vector& balances) {
  std::array<Matrix, 2> maps = identity_maps();
  for (Index l = 0; l < rank(); ++l) {
    maps[0](l, l) = std::sqrt(sizes[l]) * balances[l];
    maps[1](l, l) = std::sqrt(sizes[l]) / balances[l];
    components_[l] = Variance(settings_.component_prior, sizes[l] / components_[l].precision());
  }
  for (const int axis : {0, 1}) transform(axis, maps[axis]);
}

void Model::keep_components(const std::vector<Index>& kept) {
  const Matrix map = selection(kept, rank(), dimension() + 1);
  for (const int axis : {0, 1}) transform(axis, map);
  std::vector<Variance> survivors;
  survivors.reserve(kept.size());
  for (const Index l : kept) survivors.push_back(components_[l]);
  components_ = std::move(survivors);
}

void Model::add_components(const Table& start, const Vector& variances) {
  std::vector<Index> sources(rank() + start.cols(), -1);
  for (Index l = 0; l < rank(); ++l) sources[l] = l;
  const Matrix map = selection(sources, rank(), dimension() + 1);
  for (const int axis : {0, 1}) transform(axis, map);
  const int last = 1 - first_axis();
  sides_[last].fill(rank(), start, runtime(last));
  observe(last);
  for (Index l = 0; l < start.cols(); ++l) {
    components_.emplace_back(settings_.component_prior, variances[l]);
  }
}

void Model::archive(Archive& archive) {
  for (const int axis : {0, 1}) sides_[axis].archive(archive, axis, axis != first_axis());
  archive.list(components_, Variance(settings_.component_prior, 1));
  archive(covariates_, line_noise_, offset_laws_, noise_, term_products_);
}

}  // namespace qb::completion
