#include "models/completion/model.h"

#include "models/completion/accumulate.h"
#include "models/completion/cheap.h"
#include "models/completion/output.h"
#include "models/completion/rebalance.h"
#include "models/completion/rescale.h"

namespace qb::completion {
namespace {

// If the first exact sweep gains more than this for each unknown, diagonal sides suited the data
// badly, as when lines have few and sharp cells. The cheap sweeps' optimum is then no guide.
constexpr double kWideGap = 0.03;

}  // namespace

Model::Model(const Cells& cells, const Settings& settings, const std::vector<LineFacts>& facts,
             Observations observations, const Runtime& runtime)
    : cells_(&cells),
      first_axis_(settings.first_axis),
      detection_(settings.detection),
      even_sizes_(facts[0].prior_weights.size() + facts[1].prior_weights.size() == 0),
      may_cheapen_(settings.cheap),
      factors_(cells, settings.prior, facts, runtime),
      noise_(cells, settings.noise, runtime),
      observations_(std::move(observations)) {}

void Model::start_from(const WarmStart& start) {
  std::vector<Side> sides;
  for (int axis = 0; axis < cells_->modes(); ++axis) {
    sides.push_back(read_side(start.factors, axis, 0, factors_.side(axis).prior_weights()));
    noise_.set_weights(axis, start.weights[axis]);
  }
  factors_.adopt(std::move(sides));
  noise_.guess_variance(start.noise_variance);
  if (observations_.response()) noise_.fix_variance(start.noise_variance);
}

void Model::cheapen() {
  cheap_ = may_cheapen_ && floats_suffice() && factors_.dimension() > 0;
  for (int axis = 0; axis < 2 && cheap_; ++axis) {
    factors_.side(axis).make_diagonal(cells_->counts(axis), factors_.mode(axis).runtime);
  }
}

double Model::improve() {
  const bool was_diagonal = factors_.side(0).is_diagonal();
  begin_sweep(Take::moments());
  cheap_ = cheap_ && floats_suffice() && factors_.dimension() > 0;
  if (cheap_) return improve_cheaply();
  Vector errors;
  for (const int axis : {first_axis_, last_axis()}) {
    errors = update_mode(axis, Take::moments()).errors;
    noise_.update_lines(axis, errors, Take::moments());
  }
  const double objective = finish_sweep(errors);
  if (was_diagonal && cheap_objective_ - objective > kWideGap * unknowns()) may_cheapen_ = false;
  if (!was_diagonal || !may_cheapen_) gain_of_means_ = -1;
  return objective;
}

double Model::improve_cheaply() {
  // Components that start from nothing have their whole way to go, and need no push.
  const bool new_components =
      factors_.side(first_axis_).own_variances().cols() < factors_.dimension();
  const bool oversteps = !observations_.overshoots() && factors_.rank() > 0 && !new_components;
  gain_of_means_ = 0;
  SideStep step;
  for (const int axis : {first_axis_, last_axis()}) {
    step = step_side(factors_, axis,
                     {working_.along(*cells_, axis), working_.weights_along(*cells_, axis),
                      noise_.weight(), noise_.lines(axis).weights(),
                      noise_.lines(1 - axis).weights(), cells_->counts(axis), oversteps});
    if (observations_.sittings()) step.errors += sitting_errors(axis, {0, step.errors.size()});
    gain_of_means_ += step.gain / unknowns();
    noise_.update_lines(axis, step.errors, Take::moments());
  }
  const std::array<double, 2> resolved{factors_.resolved_offsets(0), factors_.resolved_offsets(1)};
  cheap_objective_ = finish_sweep(step.errors);
  for (const int axis : {0, 1}) factors_.hasten_offset_law(axis, resolved[axis]);
  return cheap_objective_;
}

double Model::finish_sweep(const Vector& last_errors) {
  rebalance(factors_);
  factors_.update_prior(Take::moments());
  noise_.update_shared(last_axis(), last_errors, Take::moments());
  const double remainder = std::exchange(working_, {}).remainder;
  const double priors = factors_.objective() + observations_.objective();
  if (!observations_.response()) return noise_.objective() + priors;
  const double errors = noise_.lines(last_axis()).weighted_sum(last_errors);
  return noise_.alpha() * remainder + noise_.weight() * errors / 2 + priors;
}

Predictors Model::cell_predictors(bool drawn) {
  const Predicting how{factors_.prior().offsets, observations_.response() && !drawn,
                       floats_suffice()};
  return predictors(*cells_, factors_.side(0), factors_.side(1), how, factors_.mode(0).runtime);
}

Working Model::working() {
  if (observations_.are_plain()) return {};
  return observations_.present(cell_predictors(false), factors_.mode(0).runtime);
}

void Model::begin_sweep(const Take& take) {
  if (observations_.are_plain()) return;
  working_ = observations_.settle(
      cell_predictors(take.is_draw()),
      {noise_.shared().precision(), noise_.lines(0).weights(), noise_.lines(1).weights()},
      {noise_.alpha(), take, true}, factors_.mode(0).runtime);
  if (observations_.response()) noise_.fix_variance(1 / working_.precision);
}

void Model::draw(const SweepKey& key) {
  const Take take = Take::draw(key);
  if (term_products_.size() > 0) {
    rescale(factors_, term_products_, noise_.weight(), take.within(kRescaleBlock).stream());
  }
  begin_sweep(take.within(kObservationBlock));
  Updated updated;
  for (const int axis : {first_axis_, last_axis()}) {
    const Take own = take.within(kLineBlock + axis);
    const bool relaxed = is_relaxed() && factors_.side(axis).is_draw();
    updated = relaxed ? relax_mode(axis, own) : update_mode(axis, own);
    term_products_ = unpack(updated.terms.data(), factors_.dimension() + 1);
    // New weights outdate the term products, so the last side makes each in turn.
    if (!noise_.lines(axis).uneven() || (axis == last_axis() && key.sweep % 2 == 1)) continue;
    noise_.update_lines(axis, updated.errors, own);
    term_products_ = Matrix();
  }
  const Take variances = take.within(kVarianceBlock);
  factors_.update_prior(variances);
  noise_.update_shared(last_axis(), updated.errors, variances);
  working_ = {};
}

Updated Model::update_mode(int axis, const Take& take) {
  return update_lines(axis, factors_.line_prior(axis, take), take, nullptr);
}

Updated Model::relax_mode(int axis, const Take& take) {
  const Mode& mode = factors_.mode(axis);
  const Table previous = factors_.side(axis).means(mode.runtime);
  BlockPrior prior = factors_.block_prior(axis);
  if (mode.covariates.count() == 0) return update_lines(axis, prior, take, &previous);
  const Matrix coefficients =
      coefficients_[axis].draw(mode.covariates, prior.precision, relaxation_, take.stream());
  prior.shifts = mode.covariates.prior_means(coefficients, mode.runtime);
  Updated updated = update_lines(axis, prior, take, &previous);
  coefficients_[axis].hold(mode.covariates, coefficients, prior.precision);
  return updated;
}

Updated Model::update_lines(int axis, const BlockPrior& prior, const Take& take,
                            const Table* previous) {
  const Range lines{0, factors_.side(axis).size()};
  accumulate(axis, lines, {0, factors_.side(1 - axis).size()}, factors_.side(axis).begin_update());
  Updated updated = update(axis, lines, prior, take, previous);
  factors_.finish_update(axis, updated, take);
  return updated;
}

bool Model::floats_suffice() const {
  const LineNoise& columns = noise_.lines(1);
  const double sharpest =
      noise_.shared().precision() * (columns.uneven() ? columns.weights().maxCoeff() : 1);
  return even_sizes_ && factors_.mode(1).runtime.allows_floats(cells_->count(), sharpest);
}

void Model::accumulate(int axis, Range lines, Range others, Table& sums) {
  const Runtime& runtime = factors_.mode(1 - axis).runtime;
  const Summing how{lines, others, factors_.prior().offsets, floats_suffice(),
                    working_.weights_along(*cells_, axis)};
  completion::accumulate(working_.along(*cells_, axis), factors_.side(1 - axis),
                         noise_.lines(1 - axis).weights(), how, sums, runtime);
  merge(sums, runtime, how.floats);
}

Updated Model::update(int axis, Range lines, const BlockPrior& prior, const Take& take,
                      const Table* previous) {
  Side& side = factors_.side(axis);
  Updated updated = completion::update(side.begin_update(), prior,
                                       {lines, noise_.weight(), noise_.lines(axis).weights(),
                                        side.prior_weights(), take, axis, previous, relaxation_},
                                       factors_.mode(axis).runtime);
  if (observations_.sittings()) updated.errors += sitting_errors(axis, lines);
  return updated;
}

Vector Model::sitting_errors(int axis, Range lines) {
  Vector errors = working_.sitting_errors(*cells_, axis, lines, noise_.lines(1 - axis).weights());
  merge(errors, factors_.mode(1 - axis).runtime);
  return errors;
}

void Model::archive(Archive archive, bool sweeps_next) {
  factors_.archive(archive.within("factors"),
                   sweeps_next && observations_.are_plain() && !is_relaxed() ? first_axis_ : -1);
  observations_.archive(archive);
  archive("noise", noise_)("term_products", term_products_);
  archive("may_cheapen", may_cheapen_);
  archive("cheap", cheap_)("gain_of_means", gain_of_means_)("cheap_objective", cheap_objective_);
  if (is_relaxed()) archive.each("coefficients", coefficients_);
}

}  // namespace qb::completion
