#include "models/completion/model.h"

#include <algorithm>

namespace qb::completion {
namespace {

Side empty_side(const Cells& cells, int axis, const Settings& settings) {
  return {cells.along(axis).rows, settings.offsets ? 1 : 0};
}

LineNoise first_line_noise(const Cells& cells, int axis, const Settings& settings) {
  return {settings.uneven_noise[axis] ? cells.along(axis).rows : 0,
          settings.uneven_noise[1 - axis]};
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
      runtime_(runtime),
      settings_(settings),
      sides_{empty_side(cells, 0, settings), empty_side(cells, 1, settings)},
      covariates_{Covariates(features[0], settings.relevance_prior, runtime),
                  Covariates(features[1], settings.relevance_prior, runtime)},
      line_noise_{first_line_noise(cells, 0, settings), first_line_noise(cells, 1, settings)},
      offset_laws_{first_offset_law(settings), first_offset_law(settings)},
      noise_(settings.noise) {
  for (const int axis : {0, 1}) covariates_[axis].observe(sides_[axis].means(runtime), runtime);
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

void Model::update_sides(const SweepKey* key) {
  log_det_ = 0;
  for (const int axis : {first_axis(), 1 - first_axis()}) update_side(axis, key);
}

void Model::update_side(int axis, const SweepKey* key) {
  Stream draws(key ? *key : SweepKey{}, kLineBlock + axis);
  Stream* stream = key ? &draws : nullptr;
  Covariates& covariates = covariates_[axis];
  LineNoise& lines = line_noise_[axis];
  BlockPrior prior = block_prior(axis);
  if (covariates.count() > 0) {
    prior.shifts =
        covariates.prior_means(covariates.coefficients(prior.precision, stream), runtime_);
  }
  Table& table = sides_[axis].begin_update();
  accumulate(cells_.along(axis), sides_[1 - axis], line_noise_[1 - axis].weights(),
             settings_.offsets, table, runtime_);
  Updated updated = update(table, prior, weight(), lines.weights(), key, axis, runtime_);
  sides_[axis].finish_update(std::move(updated.total), key != nullptr);
  if (covariates.count() > 0) covariates.observe(sides_[axis].means(runtime_), runtime_);
  log_det_ += updated.log_det;
  term_products_ = key ? std::move(updated.term_products) : Matrix();
  // New weights outdate the term products, so a sampler's last side makes each in turn.
  if (lines.uneven() && (!key || axis == first_axis() || key->sweep % 2 == 0)) {
    update_line_noise(axis, updated.errors, stream);
    term_products_ = Matrix();
  }
  squared_error_ = lines.uneven() ? lines.weights().dot(updated.errors) : updated.errors.sum();
}

void Model::update_line_noise(int axis, const Vector& errors, Stream* stream) {
  LineNoise& lines = line_noise_[axis];
  const SparseView cells = cells_.along(axis);
  const auto trade = [&] {
    noise_ = Variance(noise_.prior(), 1 / (noise_.precision() * lines.trade_with(noise_, stream)));
  };
  // VB trades first, since the weights' objective holds only just after their update.
  for (int pass = 0; pass < 4 && !stream && !noise_.is_known(); ++pass) {
    lines.update_weights(cells, settings_.alpha, weight() * errors, lines.shape(), nullptr);
    trade();
    noise_.update(settings_.alpha * static_cast<double>(cells_.count()),
                  settings_.alpha * lines.weights().dot(errors), nullptr);
  }
  lines.update(cells, settings_.alpha, weight() * errors, stream);
  if (stream && !noise_.is_known()) trade();
}

void Model::transform(int axis, const Matrix& map) {
  sides_[axis].transform(map);
  covariates_[axis].transform(map);
}

void Model::update_variances(const SweepKey* key) {
  Stream draws(key ? *key : SweepKey{}, kVarianceBlock);
  Stream* stream = key ? &draws : nullptr;
  for (const int axis : {0, 1})
    covariates_[axis].update_relevance(block_prior(axis).precision, stream);
  const auto entries = static_cast<double>(sides_[0].size() + sides_[1].size());
  const Vector squares = deviations(0).diagonal() + deviations(1).diagonal();
  for (Index l = 0; l < rank(); ++l) components_[l].update(entries, squares[l], stream);
  if (settings_.offsets) {
    for (const int axis : {0, 1}) update_offset_law(axis, stream);
  }
  noise_.update(settings_.alpha * static_cast<double>(cells_.count()),
                settings_.alpha * squared_error_, stream);
}

void Model::update_offset_law(int axis, Stream* stream) {
  OffsetLaw& law = offset_laws_[axis];
  const auto count = static_cast<double>(sides_[axis].size());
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
  const auto unknowns = static_cast<double>((sides_[0].size() + sides_[1].size()) * dimension());
  double total = noise_.objective() + (log_det_ - unknowns) / 2;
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

void Model::reparametrise(const std::array<Matrix, 2>& maps,
                          const std::array<double, 2>& log_dets) {
  for (const int axis : {0, 1}) {
    transform(axis, maps[axis]);
    log_det_ -= 2 * static_cast<double>(sides_[axis].size()) * log_dets[axis];
  }
}

void Model::scale_components(const Vector& sizes, const Vector& balances) {
  const Matrix identity = Matrix::Identity(dimension() + 1, dimension() + 1);
  std::array<Matrix, 2> maps{identity, identity};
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
  sides_[last].fill(rank(), start, runtime_);
  covariates_[last].observe(sides_[last].means(runtime_), runtime_);
  for (Index l = 0; l < start.cols(); ++l) {
    components_.emplace_back(settings_.component_prior, variances[l]);
  }
}

}  // namespace qb::completion
