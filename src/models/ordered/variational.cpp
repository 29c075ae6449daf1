#include <numeric>

#include "models/ordered/model.h"

namespace qb::ordered {
namespace {

// A new component has so many sweeps to find its direction before it is shrunk.
constexpr int kYouth = 3;

// A component is dead when the data determine less than this of one of its modes.
constexpr double kLeastFreedom = 0.15;

// For no axis, one and two.
constexpr std::array<ScoringRules, 3> kNoiseRules{{{5000, 0}, {2000, 10}, {4000, 14}}};

// Deviations are made from the same numbers each time, so that the updates have a fixed point.
Stream fixed_stream(Index block) { return {{1}, static_cast<std::uint64_t>(block)}; }

}  // namespace

void Model::sweep(Accuracy accuracy, bool learns, const Runtime& runtime) {
  for (Index k = modes(); k <= 2 * modes(); ++k) blocks_[k].factorise(gram(k));
  for (Index k = 0; k < (rank() > 0 ? modes() : 1); ++k) {
    const Matrix own = gram(k);
    for (Index r = 0; r < rank(); ++r) {
      if (ages_[r] < kYouth) blocks_[k].strength[r] = blocks_[k].weak_strength(own(r, r) + 1e-100);
    }
    blocks_[k].factorise(own);
    move(solve(slope(with_linear_blocks(k), runtime), true, accuracy, runtime));
    blocks_[k].measure();
  }
  for (int& age : ages_) ++age;
  for (Index k = modes(); k <= 2 * modes(); ++k) blocks_[k].measure();
  for (Index k = 0; k < 2 * modes() && learns; ++k) learn_strengths(k);
}

// By MacKay's rule. The other modes' variances add to a component's curvature as much as their
// freedom is of its size, which is what shrinks a weak one away.
void Model::learn_strengths(Index block) {
  Block& own = blocks_[block];
  if (own.columns() == 0) return;
  const Vector sizes = own.data_moments().diagonal() + own.spread;
  for (Index r = 0; r < own.columns(); ++r) {
    if (block < modes() && ages_[r] < kYouth) continue;
    const double wanted = std::max(own.freedom[r], 0.01) / (own.roughness(r) + 1e-100);
    // Offsets that have next to no freedom left must be able to come back.
    const double most = own.freedom[r] < 0.01 ? 1 : 10;
    own.strength[r] = std::clamp(wanted, own.strength[r] / 1e3, own.strength[r] * most);
    own.ridge[r] = 0;
    for (Index k = 0; k < modes() && block < modes(); ++k) {
      if (k != block) own.ridge[r] += blocks_[k].freedom[r] / sizes[r];
    }
  }
}

// The first mode is solved for first, so it starts at 0.
void Model::add_components(Index count, Stream& stream) {
  std::vector<Index> kept(rank());
  std::iota(kept.begin(), kept.end(), 0);
  const Index first = rank();
  for (Index k = 0; k < modes(); ++k) {
    blocks_[k].rearrange(kept, count);
    for (Index r = first; r < first + count && k > 0; ++r) blocks_[k].draw_from_prior(r, stream);
  }
  ages_.resize(rank(), 0);
}

void Model::drop_dead_components() {
  std::vector<Index> kept;
  std::vector<int> ages;
  for (Index r = 0; r < rank(); ++r) {
    bool lives = true;
    for (Index k = 0; k < modes(); ++k) lives &= blocks_[k].freedom[r] > kLeastFreedom;
    if (!lives && ages_[r] >= kYouth) continue;
    kept.push_back(r);
    ages.push_back(ages_[r]);
  }
  for (Index k = 0; k < modes(); ++k) blocks_[k].rearrange(kept, 0);
  ages_ = ages;
}

// The residuals of the means are too small, by what a deviation adds.
void Model::learn_noise(int steps, bool averages, const Runtime& runtime) {
  Point away;
  for (Index k = 0; k <= 2 * modes(); ++k) {
    Stream stream = fixed_stream(k);
    blocks_[k].factorise(gram(k));
    away.push_back(blocks_[k].deviation(stream));
  }
  const Vector rest = residuals(runtime);
  const Vector change = changes(away, runtime);
  Matrix both(size(), 2);
  both << rest + change, rest - change;
  Vector squares = Vector::NullaryExpr(size(), [&](Index c) {
    return weights_[c] * (std::pow(given_.innovation(c, rest.data()), 2) +
                          std::pow(given_.innovation(c, change.data()), 2));
  });
  cell_levels_.setOnes();
  for (Index k = 0; k < modes(); ++k) {
    if (!settings_.uneven[k]) continue;
    levels_[k].learn(design_.lines[k], blocks_[k].order().has_value(), squares);
    for (Index c = 0; c < size(); ++c) cell_levels_[c] *= levels_[k].variances[design_.lines[k][c]];
  }
  ScoringRules rules = kNoiseRules[design_.ordered.size()];
  rules.steps = steps;
  rules.averages = averages;
  const bool has_levels = settings_.offsets && modes() == 2 && design_.ordered.size() == 1;
  const KernelData data{sheets_, view_of(both), cell_levels_.data(), settings_.alpha / 2,
                        has_levels ? large_variance(kernel_) : 0};
  kernel_ = learnt_kernel(kernel_, settings_.noise_prior, data, rules, runtime);
  weigh(runtime);
}

void Model::learn_priors(bool averages, const Runtime& runtime) {
  for (Index k = 0; k < 2 * modes(); ++k) {
    if (!blocks_[k].order()) continue;
    Stream stream = fixed_stream(k);
    blocks_[k].factorise(gram(k));
    blocks_[k].learn_kernel(averages, stream, runtime);
  }
}

double Model::objective(const Runtime& runtime) const {
  const Vector rest = residuals(runtime);
  double total = 0;
  for (Index c = 0; c < size(); ++c) {
    total += weights_[c] * std::pow(given_.innovation(c, rest.data()), 2) -
             settings_.alpha * std::log(weights_[c] / settings_.alpha);
  }
  total /= 2;
  for (const Block& block : blocks_) total += block.columns() > 0 ? block.cost : 0;
  return total;
}

Point Model::factorised_zeros() {
  std::vector<Index> all(blocks_.size());
  std::iota(all.begin(), all.end(), 0);
  for (const Index k : all) blocks_[k].factorise(gram(k));
  return zeros(all);
}

std::vector<Point> Model::deviations(Index count, const Runtime& runtime) {
  const Point none = factorised_zeros();
  std::vector<Point> out;
  for (Index draw = 0; draw < count; ++draw) {
    Stream stream({3}, draw);
    Point noise = none;
    perturb(noise, stream, runtime);
    out.push_back(solve(noise, false, {30, 0.03}, runtime));
  }
  return out;
}

Matrix Model::slope_covariance(const Runtime& runtime) {
  const Point none = factorised_zeros();
  Matrix covariance(blocks_.back().columns(), blocks_.back().columns());
  for (Index j = 0; j < covariance.cols(); ++j) {
    Point unit = none;
    unit.back()(0, j) = 1;
    const Point solved = solve(unit, false, {200, 1e-3}, runtime);
    covariance.col(j) = row_of(solved.back(), 0);
  }
  return (covariance + covariance.transpose()) / 2;
}

}  // namespace qb::ordered
