#include "models/intensity/gibbs.h"

#include <stdexcept>

#include "math/multinomial.h"
#include "math/special.h"

namespace qb::intensity {
namespace {

// A small shape can draw an exact 0, at which a count could not be shared.
constexpr double kLeastDraw = 1e-100;

// A prior's shape is one of so many, whose logarithms are evenly spaced.
constexpr Index kShapeSteps = 100;

double stepped_shape(Index step) {
  return kLeastShape *
         std::pow(kMostShape / kLeastShape, static_cast<double>(step) / (kShapeSteps - 1));
}

}  // namespace

// VB's shapes are too large, and a chain that kept them would be sure of too wide a cone. The rate
// is exponential about the start's, and is integrated out while the shape is drawn.
Gibbs::Prior Gibbs::draw_prior(int axis, Index k) const {
  const Side& side = start_.side(axis);
  if (!learns_ || k < side.known()) {
    return {side.prior_shape(k), side.prior_shape(k) / side.level(k)};
  }
  double sum = 0;
  double log_sum = 0;
  for (Index i = 0; i < side.size(); ++i) {
    const double value = std::max(values_[axis](i, k), kLeastDraw) / start_.data().sizes[axis][i];
    sum += value;
    log_sum += std::log(value);
  }
  const auto lines = static_cast<double>(side.size());
  // A line's size is its total, so that one direction of its entries seems to have no spread at
  // all. This power of the shape takes back what that would add to it.
  const double power = 1 + lines / static_cast<double>(2 * start_.rank());
  std::array<double, kShapeSteps> logs{};
  for (Index step = 0; step < kShapeSteps; ++step) {
    const double shape = stepped_shape(step);
    logs[step] = shape * log_sum - lines * log_gamma(shape) - power * std::log(shape) +
                 log_gamma(lines * shape + 1) -
                 (lines * shape + 1) * std::log(sum + side.level(k) / shape);
  }
  Stream stream(key_, 4 + axis, k);
  const double shape = stepped_shape(stream.by_log_weight(logs.data(), kShapeSteps));
  return {shape, stream.gamma(lines * shape + 1) / (sum + side.level(k) / shape)};
}

void Gibbs::augment(int axis, Index i, Stream& stream, Vector& counts, Vector& exposures) const {
  const SparseView cells = start_.data().visited.along(axis);
  const Noise& noise = start_.noise();
  const double* own = values_[axis].row(i);
  std::vector<double> sums(start_.rank());
  for (Index e = cells.start[i]; e < cells.start[i + 1]; ++e) {
    const auto other = row_of(values_[1 - axis], cells.index[e]);
    double mean = 0;
    for (Index k = 0; k < start_.rank(); ++k) sums[k] = mean += own[k] * other[k];
    if (mean == 0) continue;
    const double tempered = start_.alpha() * cells.value[e];
    const double whole = std::ceil(tempered);
    add_multinomial(whole, sums.data(), start_.rank(), stream, counts.data());
    double exposure = whole > tempered ? stream.gamma(whole - tempered) / mean : 0;
    if (!noise.is_poisson()) {
      const double size = 1 / noise.quadratic;
      exposure += stream.gamma(tempered + start_.alpha() * size) / (size + mean);
    }
    if (exposure > 0) exposures += exposure * other;
  }
}

// The shares are drawn anew for each side, so that a line needs nothing from any other.
void Gibbs::draw_side(int axis) {
  const Side& prior = start_.side(axis);
  const Data& data = start_.data();
  const Index rank = start_.rank();
  priors_[axis].resize(rank);
  for (Index k = 0; k < rank; ++k) priors_[axis][k] = draw_prior(axis, k);
  if (prior.known() == rank) return;
  std::optional<Exposure> exposure;
  if (start_.noise().is_poisson())
    exposure.emplace(start_.scene({}), axis, values_[1 - axis], false);
  const Blocks blocks = split_rows(data.visited.along(axis), 200 + 20 * rank, 200 * rank);
  start_.runtime().for_each(blocks, [&](Range lines) {
    for (Index i = lines.begin; i < lines.end; ++i) {
      Stream stream(key_, axis, i);
      Vector counts = Vector::Zero(rank);
      Vector exposures = Vector::Zero(rank);
      if (exposure) exposure->write(i, exposures.data());
      exposures = start_.alpha() * exposures.cwiseMax(0);
      augment(axis, i, stream, counts, exposures);
      for (Index k = prior.known(); k < rank; ++k) {
        const auto [shape, rate] = priors_[axis][k];
        const double draw =
            stream.gamma(shape + counts[k]) / (rate / data.sizes[axis][i] + exposures[k]);
        values_[axis](i, k) = std::max(draw, kLeastDraw);
      }
    }
  });
}

void Gibbs::sweep(const SweepKey& key) {
  key_ = key;
  draw_side(0);
  draw_side(1);
}

Monitored Gibbs::monitored() const {
  const auto means = [&](int axis) -> Vector {
    return sum_rows(values_[axis], {0, values_[axis].rows()}) / values_[axis].rows();
  };
  Monitored values{{"signal", means(0).dot(means(1))}};
  for (Index e = 0; e < watched_.count; ++e) {
    values.emplace_back("cell", dot(values_[0].row(watched_.row[e] - 1),
                                    values_[1].row(watched_.col[e] - 1), start_.rank()));
  }
  return values;
}

// Each component has a prior of its own, so the labels do not switch.
void Gibbs::keep(Index slot) {
  const Vector sizes = component_sizes(values_[1], start_.known());
  for (const int axis : {0, 1}) {
    Stream stream(key_, 2 + axis);
    const Side& side = start_.side(axis);
    const double size = start_.data().total_sizes[axis] / side.lines();
    Table unseen(1, start_.rank());
    for (Index k = side.known(); k < start_.rank(); ++k) {
      unseen(0, k) = size * stream.gamma(priors_[axis][k].shape) / priors_[axis][k].rate;
    }
    write_side(values_[axis], unseen, axis == 0 ? sizes : sizes.cwiseInverse(),
               out_.sides[axis].factors + slot * out_.rank, out_.draws * out_.rank);
  }
}

void Gibbs::archive(Archive& archive) {
  archive.each("values", values_);
  for (const int axis : {0, 1}) {
    if (values_[axis].rows() != start_.side(axis).size() || values_[axis].cols() != start_.rank()) {
      throw std::invalid_argument("the saved chain does not fit the data");
    }
  }
}

}  // namespace qb::intensity
