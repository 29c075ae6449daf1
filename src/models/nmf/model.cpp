#include "models/nmf/model.h"

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "models/nmf/shear.h"

namespace qb::nmf {
namespace {

// Random streams within a sweep. Blocks 0 and 1 are the sides.
constexpr std::uint64_t kScalarBlock = 2;
constexpr std::uint64_t kPriorRowBlock = 3;

// Dense factors have entries near 0 too, where the edge of the orthant cuts off their rotations. To
// call those zeros would hide how far the factors can turn, and predicts real data worse.
constexpr double kLeastZeros = 0.5;

// Updates of the loadings alone read no data, and go on until they gain this for each unknown.
constexpr int kMostSolves = 200;
constexpr double kSolved = 1e-3;

}  // namespace

Model::Model(const Grid& grid, const Settings& settings, const Known& known, const Runtime& runtime)
    : grid_(&grid),
      runtime_(&runtime),
      alpha_(settings.alpha),
      prior_(settings.prior),
      shears_(settings.shears),
      noise_(settings.noise),
      known_(known.means.cols()),
      sides_{Side(grid.size(0), known_), Side(grid.size(1), known_)},
      zeros_{Zeros(known.zeros, true), Zeros()},
      squared_error_(grid.sum_of_squares()) {
  sides_[1].means = known.means;
  sides_[1].variances = known.variances;
  sides_[1].uncertain = true;
  for (Side& side : sides_) side.summarise(runtime);
  const bool fixed = !known.scales.empty();
  for (Index l = 0; l < known_; ++l) {
    // A learnt scale starts where this component alone could be as large as the data.
    const double size = std::sqrt(sides_[1].gram(l, l) / static_cast<double>(grid.size(1)));
    scales_.emplace_back(fixed ? known.scales[l] : 1 / size, fixed);
  }
}

Update Model::how(int axis, const Take& take) const {
  const EntryLaw& law = *prior_.entries;
  Update update{take, weight(), &law, {}, first_learnt(axis), static_cast<std::uint64_t>(axis), {}};
  for (Index l = 0; l < rank(); ++l) {
    update.penalties.push_back(scales_[l].penalty(law));
    if (!zeros_[axis].any()) continue;
    update.log_odds.push_back(zeros_[axis].log_odds_against(l) - scales_[l].log_value() -
                              law.log_mass());
  }
  return update;
}

EntrySums Model::entries(Index l) const {
  EntrySums sums = sides_[0].sums[l];
  if (l >= known_) sums += sides_[1].sums[l];
  return sums;
}

void Model::update_sides(const Grid& grid, const Take& take, double slack) {
  const int last = rank() > known_ ? 1 : 0;
  for (int axis = 0; axis <= last; ++axis) {
    accumulate(grid, axis, sides_[1 - axis], noise_.precision(), statistics_[axis], *runtime_);
    Update loosened = how(axis, take);
    loosened.weight *= slack;
    update(sides_[axis], statistics_[axis], loosened, *runtime_);
  }
  if (last == 0) sides_[1].cost = 0;
  const double change = nmf::squared_error(sides_[last], statistics_[last], *runtime_);
  squared_error_ = std::max(grid.sum_of_squares() + change, 0.0);
}

void Model::update_noise(const Take& take) {
  noise_.update(alpha_ * grid_->observed(), alpha_ * squared_error_, take);
}

void Model::settle(const Grid& stand_in, double slack, int most_sweeps) {
  for (int done = 0; done < most_sweeps; ++done) {
    const double before = squared_error_;
    update_sides(stand_in, Take::mode(), slack);
    if (done > 0 && weight() * (before - squared_error_) < 4e-3 * objective_unit()) break;
    if (done > 0) update_noise(Take::mode());
  }
}

double Model::objective_unit() const {
  const Index unknowns = (sides_[0].size() + sides_[1].size()) * std::max<Index>(rank(), 1);
  // The second term ends a fit to exact data, whose noise would go on shrinking.
  return static_cast<double>(unknowns) + 1e-6 * weight() * grid_->sum_of_squares();
}

void Model::sweep(const Take& take) {
  update_sides(*grid_, take, 1);
  const Take scalars = take.within(kScalarBlock);
  if (take.is_draw()) shear(scalars);
  if (rank() > known_) rebalance(scalars);
  for (Index l = 0; l < rank(); ++l) scales_[l].update(prior_, entries(l), scalars);
  update_noise(scalars);
  for (const int axis : {0, 1}) zeros_[axis].update(sides_[axis], first_learnt(axis), scalars);
}

// Exact zeros leave no room for the move, and a rate for each entry would have to move with it.
void Model::shear(const Take& take) {
  if (!shears_ || is_sparse() || prior_.entries->has_rates()) return;
  nmf::shear(sides_, how(1, take), take.stream());
}

bool Model::allow_zeros() {
  if (!prior_.sparse || is_sparse() || rank() == 0) return false;
  const std::array<Vector, 2> shares{shares_near_zero(sides_[0]), shares_near_zero(sides_[1])};
  if (std::max(shares[0].mean(), shares[1].mean()) < kLeastZeros) return false;
  for (const int axis : {0, 1}) zeros_[axis] = Zeros(shares[axis], false);
  return true;
}

// u -> c u with v -> v / c keeps every cell, and sweeps alone would creep along it.
void Model::rebalance(const Take& take) {
  Vector factors = Vector::Ones(rank());
  for (Index l = known_; l < rank(); ++l) {
    const Penalty penalty = scales_[l].penalty(*prior_.entries);
    const EntrySums& u = sides_[0].sums[l];
    const EntrySums& v = sides_[1].sums[l];
    if (u.squares == 0 || v.squares == 0) continue;
    const ScaleDensity density{take.is_mode() ? 0 : u.count - v.count, penalty.linear * u.sum,
                               penalty.square * u.squares, penalty.linear * v.sum,
                               penalty.square * v.squares};
    const double log_factor = take.is_draw() ? density.move(0, take.stream()) : density.mode();
    if (take.is_draw() || density.log_at(log_factor) > density.log_at(0)) {
      factors[l] = std::exp(log_factor);
    }
  }
  sides_[0].stretch(factors, *runtime_);
  sides_[1].stretch(factors.cwiseInverse(), *runtime_);
}

double Model::objective() const {
  double total = noise_.objective() + sides_[0].cost + sides_[1].cost;
  for (const Scale& scale : scales_) total += scale.objective();
  for (const int axis : {0, 1}) total += zeros_[axis].objective(sides_[axis], first_learnt(axis));
  return total;
}

void Model::add_components(const std::array<Table, 2>& values) {
  const Index old_rank = rank();
  for (const int axis : {0, 1}) {
    Side& side = sides_[axis];
    side.means = side_by_side(side.means, values[axis]);
    side.variances = side_by_side(side.variances, Table(side.size(), values[axis].cols()));
    side.summarise(*runtime_);
  }
  // A scale that began at 0 would never recover.
  const double least = std::pow(weight() * grid_->observed(), -0.25) / 10;
  // The joint mode of a sparse component and its scale is 0, however clear the component is. So
  // that scale stays at the entries' size in a dense component which just shows through the noise.
  const double edge = std::sqrt(grid_->size(0)) + std::sqrt(grid_->size(1));
  const double least_mode = prior_.adapts ? 10 * least * std::sqrt(edge) : 0;
  for (Index l = old_rank; l < rank(); ++l) {
    scales_.emplace_back(std::max(entries(l).sum / entries(l).count, least), false, least_mode);
  }
}

void Model::keep_components(const std::vector<Index>& kept, int axis, const Matrix& mixing) {
  Matrix selection = Matrix::Zero(rank(), static_cast<Index>(kept.size()));
  std::vector<Scale> survivors;
  for (const Index l : kept) {
    selection(l, static_cast<Index>(survivors.size())) = 1;
    survivors.push_back(scales_[l]);
  }
  scales_ = std::move(survivors);
  for (Zeros& zeros : zeros_) zeros.keep(kept);
  sides_[axis].transform(product(mixing, selection), *runtime_);
  sides_[1 - axis].transform(selection, *runtime_);
}

void Model::turn(const std::array<Matrix, 2>& maps) {
  for (const int axis : {0, 1}) {
    Side& side = sides_[axis];
    side.transform(maps[axis], *runtime_);
    for (Index i = 0; i < side.size(); ++i)
      row_of(side.means, i) = row_of(side.means, i).cwiseMax(0);
    side.summarise(*runtime_);
  }
  const Take take = Take::moments();
  for (Index l = 0; l < rank(); ++l) scales_[l].update(prior_, entries(l), take);
  accumulate(*grid_, 0, sides_[1], noise_.precision(), statistics_[0], *runtime_);
  double before = std::numeric_limits<double>::infinity();
  for (int done = 0; done < kMostSolves; ++done) {
    update(sides_[0], statistics_[0], how(0, take), *runtime_);
    const double error = nmf::squared_error(sides_[0], statistics_[0], *runtime_);
    if (weight() * std::abs(before - error) < kSolved * objective_unit()) break;
    before = error;
  }
  sweep(take);
}

void Model::guess_noise(double variance) {
  if (!noise_.is_known()) noise_ = Variance(noise_.prior(), variance);
}

void Model::archive(Archive& archive) {
  archive("noise", noise_)("squared_error", squared_error_).each("sides", sides_);
  archive.list("scales", scales_, Scale(1, false));
  archive.each("zeros", zeros_);
  for (const Zeros& zeros : zeros_) {
    if (zeros.any() && zeros.shares().size() != rank()) {
      throw std::invalid_argument("the saved shares of zeros do not fit the rank");
    }
  }
}

Side Model::prior_row(int axis, const Take& take) const {
  Side row(1, rank());
  row.summarise(*runtime_);
  const Statistics nothing{Table(1, rank()), Matrix::Zero(rank(), rank()), Table()};
  Update alone = how(axis, take);
  // Rates and entries settle in turn.
  const int steps = prior_.entries->has_rates() ? 12 : 1;
  for (int step = 0; step < steps; ++step) {
    alone.block = kPriorRowBlock + std::uint64_t{2} * step + axis;
    update(row, nothing, alone, *runtime_);
  }
  // An unseen column's entry in a known component is like the component's other entries.
  const auto count = static_cast<double>(sides_[1].size());
  const Vector sums = sum_rows(sides_[1].means, {0, alone.first > 0 ? sides_[1].size() : 0});
  for (Index l = 0; l < alone.first; ++l) {
    row.means(0, l) = sums[l] / count;
    row.variances(0, l) =
        std::max(sides_[1].gram(l, l) / count - std::pow(row.means(0, l), 2), 0.0);
  }
  return row;
}

}  // namespace qb::nmf
