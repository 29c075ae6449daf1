#include "models/tensor/model.h"

#include <numeric>
#include <stdexcept>

#include "math/bisect.h"
#include "math/gaussian_batch.h"

namespace qb::tensor {
namespace {

// A prior this precise holds an entry at its mean, to the last digit.
constexpr double kPinned = 1e40;

// VB moves each mean this many times as far as its conditional asks. Anything below 2 still lowers
// the objective, and it crosses the long valleys of similar components sooner.
constexpr double kOverstep = 1.5;

// A slice this much more precise than floats allow still has its noise's variance to about 0.1%.
constexpr double kRoughSlice = 10;

// The random stream of the likelihood's parameters, clear of those of any number of modes.
constexpr std::uint64_t kSiteBlock = 1000;

completion::Noise slice_noise(const Tensor& cells, const Settings& settings,
                              const Runtime& runtime) {
  using Kind = completion::LineNoise::Kind;
  std::vector<completion::LineNoise> modes;
  for (const Slices& slices : cells) {
    const auto mode = static_cast<int>(modes.size());
    modes.emplace_back(slices.counts, static_cast<double>(slices.size()), mode,
                       settings.uneven[mode] ? settings.unevenness : Kind::even, runtime);
  }
  return {settings.alpha, cells[0].total, settings.noise, std::move(modes)};
}

// Takes a slice's mean past its new place, and keeps its covariance.
void overstep(double* moments, const double* old_mean, Index columns, Vector& further) {
  double* mean = moments + packed_size(columns);
  for (Index a = 0; a < columns; ++a) {
    further[a] = old_mean[a] + kOverstep * (mean[a] - old_mean[a]);
    for (Index b = 0; b <= a; ++b) *moments++ += further[a] * further[b] - mean[a] * mean[b];
  }
  std::copy_n(further.data(), columns, mean);
}

// The expected squared error of a slice's cells.
double slice_error(const double* sums, const double* moments, Index columns) {
  const Index head = packed_size(columns);
  double total = 2 * dot(sums, moments, head) - 2 * dot(sums + head, moments + head, columns);
  for (Index a = 0; a < columns; ++a) total -= sums[packed_at(a, a)] * moments[packed_at(a, a)];
  return std::max(total + sums[head + columns], 0.0);
}

}  // namespace

Model::Model(const Tensor& cells, const Settings& settings, const Runtime& runtime)
    : cells_(&cells),
      runtime_(&runtime),
      component_prior_(settings.component_prior),
      offsets_(settings.offsets ? static_cast<Index>(cells.size()) : 0),
      offset_level_(settings.offset_level),
      variances_(offsets_, Variance(settings.offset_prior, 1)),
      noise_(slice_noise(cells, settings, runtime)),
      noise_held_(std::count(settings.uneven.begin(), settings.uneven.end(), true) > 0),
      response_(settings.response) {
  for (const Slices& slices : cells) {
    const int mode = modes();
    Table& moments = moments_.emplace_back(slices.size(), packed_size(offsets_ + 1));
    for (Index i = 0; i < slices.size(); ++i) {
      row_of(moments, i).setOnes();
      for (Index a = 0; a <= offsets_ && offsets_ > 0; ++a) {
        moments(i, packed_at(a, mode)) = offset_level_ * (a == mode ? offset_level_ : 1);
      }
    }
  }
}

Working Model::working() const {
  if (!response_) return Working(cells());
  const completion::Predictors at = predictors(cells(), entries(), true, *runtime_);
  return {cells(), response_->sites(at, 1, Take::moments(), *runtime_), *runtime_};
}

// Learns the likelihood's parameters, and gives its sites.
Working Model::settle(const Take& take) {
  if (!response_) return Working(cells());
  completion::Predictors at = predictors(cells(), entries(), !take.is_draw(), *runtime_);
  if (response_->overshoots() && !take.is_draw()) lag_.apply(at, *runtime_);
  response_->learn(at, {noise_.alpha(), take, true}, *runtime_);
  Working sites(cells(), response_->sites(at, noise_.alpha(), take, *runtime_), *runtime_);
  noise_.fix_variance(1 / sites.precision());
  return sites;
}

void Model::sweep(const Take& take, Sums sums) {
  if (!take.is_draw()) rebalance();
  const Working seen = settle(take.within(kSiteBlock));
  entropy_ = 0;
  Vector errors;
  for (int mode = 0; mode < modes(); ++mode) {
    errors = update_mode(mode, seen, take, allows_floats(sums));
    if (!noise_held_) noise_.update_lines(mode, errors, take.within(modes(), mode));
  }
  noise_.update_shared(modes() - 1, errors, take.within(modes() + 1));
  site_loss_ = noise_.alpha() * seen.remainder() + noise_.weight() * errors.sum() / 2;
  update_variances(take.within(modes() + 2));
}

double Model::objective() const {
  double total = (response_ ? site_loss_ + response_->objective() : noise_.objective()) - entropy_;
  for (const Variance& variance : variances_) total += variance.objective();
  return total;
}

// Exact sums must resolve the noise of the most precise cell. Rough ones must resolve that of the
// mean cell, which the objective sums, and less finely that of the most precise slice.
bool Model::allows_floats(Sums sums) const {
  double mean = noise_.shared().precision();
  double best_cell = 1;
  double best_slice = 1;
  for (int mode = 0; mode < modes(); ++mode) {
    if (!noise_.lines(mode).uneven()) continue;
    const Vector& weights = noise_.lines(mode).weights();
    const Slices& slices = cells()[mode];
    const double average = dot(weights.data(), slices.counts.data(), slices.size()) / slices.total;
    mean *= average;
    best_cell *= weights.maxCoeff() / average;
    best_slice = std::max(best_slice, weights.maxCoeff() / average);
  }
  const double most = sums == Sums::rough ? std::max(best_slice / kRoughSlice, 1.0) : best_cell;
  return runtime_->allows_floats(static_cast<double>(cells()[0].value.size()), mean * most);
}

// Returns each slice's squared error, under the weights of the other modes.
Vector Model::update_mode(int mode, const Working& working, const Take& take, bool floats) {
  const Index d = columns();
  std::vector<Terms> terms(modes());
  for (int k = 0; k < modes(); ++k) terms[k] = {&moments_[k], &noise_.lines(k).weights()};
  Table sums;
  contract(cells(), terms,
           {mode, working.values(mode), working.weights(mode), packed_size(d), floats}, sums,
           *runtime_);

  Vector centre(d);
  Vector precision(d);
  double constant = 0;
  for (Index l = 0; l < d; ++l) {
    centre[l] = is_pinned(mode, l) ? 1 : prior_mean(l);
    precision[l] = is_pinned(mode, l) ? kPinned : variances_[l].precision();
    constant += is_pinned(mode, l) ? std::log(kPinned) : 1;
  }
  const RidgePrior prior{d, centre.data(), precision.data(), noise_.weight()};
  const Vector& weights = *terms[mode].weights;
  Table& moments = moments_[mode];
  Vector errors(sums.rows());
  const bool oversteps = !take.is_draw() && !(response_ && response_->overshoots());
  const Blocks blocks = split_evenly(sums.rows(), (d + 16) * sums.cols() / 2, 4 * kMaxLanes);
  const double log_det = runtime_->sum(blocks, 0.0, [&](Range slices) {
    const Table old_means(
        moments.view().row_range(slices).col_range({packed_size(d), sums.cols()}));
    const Take own = take.within(mode, slices.begin);
    // One spare keeps data() from being null, which would ask for moments in place of a draw.
    const Vector normals = normal_vector(take.is_draw() ? slices.size() * d + 1 : 0, own.stream());
    for (Index i = slices.begin; i < slices.end; ++i) {
      row_of(moments, i) = row_of(sums, i) * (weights.size() > 0 ? weights[i] : 1);
    }
    const double part = solve_ridges(moments, slices, prior,
                                     take.is_draw() ? normals.data() : nullptr, runtime_->isa());
    Vector room(d);
    for (Index i = slices.begin; i < slices.end; ++i) {
      if (oversteps) overstep(moments.row(i), old_means.row(i - slices.begin), d, room);
      errors[i] = slice_error(sums.row(i), moments.row(i), d);
    }
    return part;
  });
  entropy_ += (static_cast<double>(sums.rows()) * constant - log_det) / 2;
  return errors;
}

double Model::squares(int mode, Index column) const {
  double total = 0;
  for (Index i = 0; i < moments_[mode].rows(); ++i) {
    const double level = prior_mean(column);
    total +=
        moments_[mode](i, packed_at(column, column)) + level * (level - 2 * mean(mode, i)[column]);
  }
  return total;
}

void Model::update_variances(const Take& take) {
  for (Index l = 0; l < columns(); ++l) {
    double count = 0;
    double total = 0;
    for (int mode = 0; mode < modes(); ++mode) {
      if (is_pinned(mode, l)) continue;
      count += static_cast<double>(moments_[mode].rows());
      total += squares(mode, l);
    }
    variances_[l].update(count, total, take);
  }
}

// Multiplies each component by a factor in each mode. Their product is 1, so no cell changes, and
// the best have squares of (slices - u) / (precision * squares) for some u.
void Model::rebalance() {
  Vector sizes = Vector::Zero(modes());
  for (int mode = 0; mode < modes(); ++mode)
    sizes[mode] = static_cast<double>(cells()[mode].size());
  const Vector excess = sizes.array() - sizes.minCoeff();
  Matrix factors = Matrix::Ones(columns() + 1, modes());
  for (Index l = offsets_; l < columns(); ++l) {
    Vector logs = Vector::Zero(modes());
    for (int mode = 0; mode < modes(); ++mode)
      logs[mode] = std::log(variances_[l].precision() * squares(mode, l));
    if (!logs.allFinite()) continue;
    const auto log_squares = [&](double t) -> Vector {
      return (excess.array() + std::exp(t)).log() - logs.array();
    };
    const Vector best =
        log_squares(bisect(-50, 50, 40, [&](double t) { return log_squares(t).sum() < 0; }));
    factors.row(l) = ((best.array() - best.mean()) / 2).exp();
  }
  for (int mode = 0; mode < modes(); ++mode) {
    Vector packed(moments_[mode].cols());
    for (Index a = 0; a <= columns(); ++a)
      packed.segment(packed_size(a), a + 1) = factors(a, mode) * factors.col(mode).head(a + 1);
    for (Index i = 0; i < moments_[mode].rows(); ++i)
      row_of(moments_[mode], i).array() *= packed.array();
  }
}

void Model::add_components(const std::vector<Table>& added) {
  const Index old = columns();
  const Index d = old + added[0].cols();
  std::vector<Table> wider;
  for (int mode = 0; mode < modes(); ++mode) {
    Table& moments = wider.emplace_back(cells()[mode].size(), packed_size(d + 1));
    Vector x = Vector::Ones(d + 1);
    for (Index i = 0; i < moments.rows(); ++i) {
      std::copy_n(mean(mode, i), old, x.data());
      x.segment(old, d - old) = row_of(added[mode], i);
      std::copy_n(moments_[mode].row(i), packed_size(old), moments.row(i));
      for (Index a = old; a <= d; ++a)
        row_of(moments, i).segment(packed_size(a), a + 1) = x[a] * x.head(a + 1);
    }
  }
  moments_ = std::move(wider);
  for (Index l = old; l < d; ++l) {
    const double mean_square = squares(0, l) / static_cast<double>(cells()[0].size());
    variances_.emplace_back(component_prior_, std::max(mean_square, component_prior_.rate));
  }
}

void Model::keep_components(const std::vector<Index>& kept) {
  std::vector<Index> from(offsets_);
  std::iota(from.begin(), from.end(), 0);
  for (const Index l : kept) from.push_back(offsets_ + l);
  std::vector<Variance> variances;
  variances.reserve(from.size());
  for (const Index l : from) variances.push_back(variances_[l]);
  from.push_back(columns());
  const auto order = static_cast<Index>(from.size());
  for (Table& moments : moments_) {
    Table narrower(moments.rows(), packed_size(order));
    for (Index i = 0; i < moments.rows(); ++i) {
      for (Index a = 0; a < order; ++a) {
        for (Index b = 0; b <= a; ++b)
          narrower(i, packed_at(a, b)) = moments(i, packed_at(from[a], from[b]));
      }
    }
    moments = std::move(narrower);
  }
  variances_ = std::move(variances);
}

std::vector<Index> Model::components_above(double share, const std::vector<Table>& moments) const {
  std::vector<Index> above;
  for (Index l = offsets_; l < columns(); ++l) {
    double ratio = 1;
    for (const Table& mode : moments) {
      double means = 0;
      double seconds = 0;
      for (Index i = 0; i < mode.rows(); ++i) {
        means += std::pow(mode(i, packed_at(columns(), l)), 2);
        seconds += mode(i, packed_at(l, l));
      }
      ratio *= means / seconds / share;
    }
    if (ratio > 1) above.push_back(l - offsets_);
  }
  return above;
}

double Model::mean_log_weight(int mode) const {
  const Vector& weights = noise_.lines(mode).weights();
  double total = 0;
  for (Index i = 0; i < weights.size(); ++i)
    total += cells()[mode].counts[i] * std::log(weights[i]);
  return total / cells()[mode].total;
}

double Model::typical_noise() const {
  double log_weight = 0;
  for (int mode = 0; mode < modes(); ++mode) log_weight += mean_log_weight(mode);
  return std::exp(-log_weight) / noise_.shared().precision();
}

Vector Model::log_noise(int mode) const {
  if (!noise_.lines(mode).uneven()) return Vector::Zero(cells()[mode].size());
  return mean_log_weight(mode) - noise_.lines(mode).weights().array().log();
}

void Model::archive(Archive& archive) {
  archive.each("moments", moments_);
  archive.list("variances", variances_, Variance(component_prior_, 1));
  archive("noise", noise_)("noise_held", noise_held_);
  if (response_) archive("response", *response_)("lag", lag_);
  for (int mode = 0; mode < modes(); ++mode) {
    const Table& table = moments_[mode];
    if (rank() < 0 || table.rows() != cells()[mode].size() ||
        table.cols() != packed_size(columns() + 1)) {
      throw std::invalid_argument("the saved moments do not fit this tensor");
    }
  }
}

}  // namespace qb::tensor
