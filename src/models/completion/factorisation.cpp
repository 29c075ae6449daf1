#include "models/completion/factorisation.h"

#include <numeric>

namespace qb::completion {
namespace {

// A fit does not keep its prior's variances, which settle from its sides at little cost.
constexpr int kAdoptionPasses = 30;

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

void Mode::transform(const Matrix& map) {
  side.transform(map);
  covariates.transform(map);
}

void Mode::refresh() {
  covariates.observe(covariates.count() > 0 ? side.means(runtime) : Table(0, side.dimension() + 1),
                     runtime);
}

Factorisation::Factorisation(const Cells& cells, const FactorPrior& prior,
                             const std::vector<LineFacts>& facts, const Runtime& runtime)
    : prior_(prior) {
  for (int axis = 0; axis < cells.modes(); ++axis) {
    const auto& [features, prior_weights] = facts[axis];
    const Runtime merging = runtime.over(axis);
    Mode& mode =
        modes_.emplace_back(Mode{Side(cells.along(axis).rows, dimension(), prior_weights),
                                 Covariates(features, prior_weights, prior.relevance, merging),
                                 {prior.first_level, 0, Variance(prior.offset_variance, 1)},
                                 &cells.counts(axis),
                                 cells.lines(axis),
                                 0,
                                 merging});
    mode.side.add_up(merging);
    mode.refresh();
    if (!prior.offsets || prior.first_level == 0) continue;
    Matrix raise = Matrix::Identity(2, 2);
    raise(0, 1) = prior.first_level;
    mode.transform(raise);
  }
}

double Factorisation::lines() const {
  double total = 0;
  for (const Mode& mode : modes_) total += mode.lines;
  return total;
}

BlockPrior Factorisation::block_prior(int axis) const {
  BlockPrior prior{Vector::Zero(dimension()), Vector(dimension()), {}};
  for (Index l = 0; l < rank(); ++l) prior.precision[l] = components_[l].precision();
  if (prior_.offsets) {
    prior.mean[rank()] = modes_[axis].offsets.level;
    prior.precision[rank()] = modes_[axis].offsets.variance.precision();
  }
  return prior;
}

BlockPrior Factorisation::line_prior(int axis, const Take& take) const {
  BlockPrior prior = block_prior(axis);
  const Covariates& covariates = modes_[axis].covariates;
  if (covariates.count() == 0) return prior;
  prior.shifts =
      covariates.prior_means(covariates.coefficients(prior.precision, take), modes_[axis].runtime);
  return prior;
}

void Factorisation::finish_update(int axis, const Updated& updated, const Take& take) {
  Mode& mode = modes_[axis];
  Vector moments = updated.moments;
  merge(moments, mode.runtime);
  mode.side.finish_update(unpack(moments.data(), dimension() + 1), take.is_draw());
  mode.refresh();
  mode.log_det = mode.runtime.merged(updated.log_det);
}

void Factorisation::finish_step(int axis, Matrix feature_products, double log_det) {
  modes_[axis].covariates.observe_products(std::move(feature_products));
  modes_[axis].log_det = log_det;
}

void Factorisation::adopt(std::vector<Side> sides) {
  components_.assign(sides[0].dimension() - (prior_.offsets ? 1 : 0),
                     Variance(prior_.components, 1));
  for (std::size_t axis = 0; axis < modes_.size(); ++axis) {
    Mode& mode = modes_[axis];
    mode.side = std::move(sides[axis]);
    mode.side.add_up(mode.runtime);
    mode.refresh();
  }
  for (int pass = 0; pass < kAdoptionPasses; ++pass) update_prior(Take::moments());
}

void Factorisation::update_prior(const Take& take) {
  Vector squares = Vector::Zero(dimension() + 1);
  for (int axis = 0; axis < static_cast<int>(modes_.size()); ++axis) {
    modes_[axis].covariates.update_relevance(block_prior(axis).precision, take);
    squares += modes_[axis].deviations().diagonal();
  }
  for (Index l = 0; l < rank(); ++l) components_[l].update(lines(), squares[l], take);
  if (!prior_.offsets) return;
  for (Mode& mode : modes_) update_offset_law(mode, take);
}

void Factorisation::update_offset_law(Mode& mode, const Take& take) const {
  OffsetLaw& law = mode.offsets;
  const double pull = mode.side.total()(rank() + 1, rank() + 1);
  const double sum = mode.side.total()(rank() + 1, rank());
  const double squares = mode.deviations()(rank(), rank());
  const double uncertainty = 1 / (1 / prior_.level_variance + pull * law.variance.precision());
  law.level = uncertainty * law.variance.precision() * sum + std::sqrt(uncertainty) * take.normal();
  law.level_uncertainty = take.is_draw() ? 0 : uncertainty;
  const double level_squared = law.level * law.level + law.level_uncertainty;
  law.variance.update(mode.lines, squares - 2 * law.level * sum + pull * level_squared, take);
}

double Factorisation::resolved_offsets(int axis) const {
  const Mode& mode = modes_[axis];
  if (!prior_.offsets) return 0;
  return mode.lines - mode.side.total_variance(rank()) * mode.offsets.variance.precision();
}

void Factorisation::hasten_offset_law(int axis, double resolved) {
  if (!prior_.offsets) return;
  Variance& variance = modes_[axis].offsets.variance;
  const double squares = 2 * (variance.posterior().rate - variance.prior().rate);
  variance.update(std::max(resolved, 0.0),
                  std::max(squares - modes_[axis].side.total_variance(rank()), 0.0),
                  Take::moments());
}

double Factorisation::objective() const {
  double total = -lines() * static_cast<double>(dimension()) / 2;
  for (const Variance& component : components_) total += component.objective();
  for (const Mode& mode : modes_) {
    total += mode.log_det / 2 + mode.covariates.objective();
    if (!prior_.offsets) continue;
    const OffsetLaw& law = mode.offsets;
    const double ratio = law.level_uncertainty / prior_.level_variance;
    total += law.variance.objective() +
             (ratio + law.level * law.level / prior_.level_variance - 1 - std::log(ratio)) / 2;
  }
  return total;
}

Remapping Factorisation::identity() const {
  return {std::vector<Matrix>(modes_.size(), Matrix::Identity(dimension() + 1, dimension() + 1)),
          std::vector<double>(modes_.size(), 0)};
}

void Factorisation::remap(const Remapping& remapping) {
  for (std::size_t axis = 0; axis < modes_.size(); ++axis) {
    modes_[axis].transform(remapping.maps[axis]);
    modes_[axis].log_det -= 2 * modes_[axis].lines * remapping.log_dets[axis];
  }
}

// A sampler has no use for the determinants.
void Factorisation::scale_components(const Vector& sizes, const Vector& balances) {
  Remapping scaling = identity();
  for (Index l = 0; l < rank(); ++l) {
    scaling.maps[0](l, l) = std::sqrt(sizes[l]) * balances[l];
    scaling.maps[1](l, l) = std::sqrt(sizes[l]) / balances[l];
    components_[l] = Variance(prior_.components, sizes[l] / components_[l].precision());
  }
  remap(scaling);
}

void Factorisation::keep_components(const std::vector<Index>& kept) {
  const Matrix map = selection(kept, rank(), dimension() + 1);
  for (Mode& mode : modes_) mode.transform(map);
  std::vector<Variance> survivors;
  survivors.reserve(kept.size());
  for (const Index l : kept) survivors.push_back(components_[l]);
  components_ = std::move(survivors);
}

void Factorisation::add_components(int axis, const Table& start, const Vector& variances) {
  std::vector<Index> sources(rank() + start.cols(), -1);
  std::iota(sources.begin(), sources.begin() + rank(), 0);
  const Matrix map = selection(sources, rank(), dimension() + 1);
  for (Mode& mode : modes_) {
    mode.transform(map);
    // A covariate that says nothing of the offsets may say much of the factors, and one that has
    // been shrunk away takes many sweeps to come back.
    if (rank() == 0) mode.covariates.forget_relevance();
  }
  modes_[axis].side.fill(rank(), start, *modes_[axis].counts, modes_[axis].runtime);
  modes_[axis].refresh();
  for (Index l = 0; l < start.cols(); ++l)
    components_.emplace_back(prior_.components, variances[l]);
}

void Factorisation::archive(Archive archive, int skipped) {
  archive.list("components", components_, Variance(prior_.components, 1));
  for (int axis = 0; axis < static_cast<int>(modes_.size()); ++axis) {
    Archive members = archive.within("modes/" + std::to_string(axis + 1));
    modes_[axis].side.archive(members, axis, axis != skipped);
    members("covariates", modes_[axis].covariates)("offsets", modes_[axis].offsets);
  }
}

}  // namespace qb::completion
