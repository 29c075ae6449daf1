#include "models/intensity/moves.h"

#include <numeric>

namespace qb::intensity {
namespace {

// A split needs only the rough direction.
constexpr int kPowerSteps = 6;

// The two halves of a split differ in an entry by at most this much on the log scale.
constexpr double kWidestSplit = 3;

// The share of each component that a restart spreads evenly.
constexpr double kLift = 0.02;

// A component looks spare if it has under this share of the mean mass, or such a cosine with
// another.
constexpr double kSpareMass = 0.1;
constexpr double kCopyCosine = 0.8;

template <class Less>
std::vector<Index> sorted(Range items, const Less& less) {
  std::vector<Index> order(items.size());
  std::iota(order.begin(), order.end(), items.begin);
  std::stable_sort(order.begin(), order.end(), less);
  return order;
}

// Scales each column so that the mean of its squares, weighted by the side's entries, is 1. Returns
// the weighted norms.
Vector standardise(Table& directions, const Side& side, const Runtime& runtime) {
  const MatrixView means = side.means();
  Vector squares = Vector::Constant(means.cols, 1e-300);
  for (Index i = 0; i < means.rows; ++i) {
    for (Index k = 0; k < means.cols; ++k)
      squares[k] += means(i, k) * directions(i, k) * directions(i, k);
  }
  merge(squares, runtime);
  Vector factors(means.cols);
  for (Index k = 0; k < means.cols; ++k) factors[k] = std::sqrt(side.total(k) / squares[k]);
  for (Index i = 0; i < means.rows; ++i) row_of(directions, i).array() *= factors.array();
  return squares.cwiseSqrt();
}

// For each component, its cosine with the nearest other.
Vector closest_cosines(const Model& model, int axis) {
  // On the scale of the noise, so that a few large lines do not decide it.
  Table profiles(model.side(axis).means());
  for (Index i = 0; i < profiles.rows(); ++i) {
    row_of(profiles, i) /= std::sqrt(model.data().sizes[axis][i]);
  }
  const Matrix products = cross_product(profiles, profiles, model.runtime().over(axis));
  const Vector inverse_norms = products.diagonal().cwiseSqrt().cwiseInverse();
  Matrix cosines = inverse_norms.asDiagonal() * products * inverse_norms.asDiagonal();
  cosines.diagonal().setZero();
  return cosines.rowwise().maxCoeff();
}

double share_of_split(double direction) {
  return 1 / (1 + std::exp(-std::clamp(direction, -kWidestSplit, kWidestSplit)));
}

}  // namespace

Values flat_start(const Model& model, Index rank) {
  const std::array<Vector, 2>& sizes = model.data().sizes;
  Values values{Table(sizes[0].size(), rank), Table(sizes[1].size(), rank)};
  for (const int axis : {0, 1}) {
    for (Index i = 0; i < sizes[axis].size(); ++i) {
      row_of(values[axis], i)
          .setConstant(sizes[axis][i] / (axis == 0 ? static_cast<double>(rank) : 1));
    }
  }
  return values;
}

// A direction is kept divided by the root of its entry, as the relative change that it makes.
Splits::Splits(const Model& model) {
  const Index rank = model.rank();
  const Pass pass = model.pass_at_means();
  for (const int axis : {0, 1}) directions_[axis] = Table(model.side(axis).size(), rank);
  for (Index j = 0; j < directions_[1].rows(); ++j) {
    row_of(directions_[1], j).setConstant(std::sin(std::pow(static_cast<double>(j), 2) + 1));
  }
  Vector promise;
  std::array<Operand, 2> changes;
  for (int half = 0; half < 2 * kPowerSteps; ++half) {
    const int axis = half % 2;
    const MatrixView means = model.side(1 - axis).means();
    Operand& change = changes[1 - axis];
    change.reshape(means.rows, model.side(1 - axis).width(), model.data().floats);
    for (Index j = 0; j < means.rows; ++j) {
      for (Index k = 0; k < rank; ++k)
        change.table()(j, k) = means(j, k) * directions_[1 - axis](j, k);
    }
    change.publish({0, means.rows}, model.runtime().isa());
    pass.sum_lines(axis, {&change, &change}, true, [&](const LineSums& sums) {
      for (Index i = 0; i < sums.lines.size(); ++i) {
        row_of(directions_[axis], sums.lines.begin + i) =
            (row_of(sums.gains, i) - row_of(sums.costs, i)).head(rank);
      }
      return 0.0;
    });
    promise = standardise(directions_[axis], model.side(axis), model.runtime().over(axis));
  }
  for (Index k = 0; k < rank; ++k) promise[k] /= std::sqrt(model.side(0).total(k));
  order_ = sorted({0, rank}, [&](Index a, Index b) { return promise[a] > promise[b]; });
}

Values Splits::values(const Model& model, Range places) const {
  Values values = model.means();
  for (const int axis : {0, 1}) {
    Table added(values[axis].rows(), places.size());
    for (Index i = 0; i < added.rows(); ++i) {
      for (Index p = 0; p < places.size(); ++p) {
        const Index k = order_[places.begin + p];
        // The halves share each row, and each has about the whole of a column.
        const double whole = values[axis](i, k) * (axis == 0 ? 1 : 2);
        const double share = share_of_split(directions_[axis](i, k) * (axis == 0 ? 1.5 : 1));
        added(i, p) = whole * share;
        values[axis](i, k) = whole * (1 - share);
      }
    }
    values[axis] = side_by_side(values[axis], added);
  }
  return values;
}

std::vector<Index> by_redundancy(const Model& model, bool only_spare) {
  const Vector closest = closest_cosines(model, 1);
  const auto need = [&](Index k) { return model.mass(k) * (1 - closest[k]); };
  std::vector<Index> order =
      sorted({model.known(), model.rank()}, [&](Index a, Index b) { return need(a) < need(b); });
  if (!only_spare) return order;
  const Vector copies = closest.cwiseMax(closest_cosines(model, 0));
  const double small = kSpareMass * model.total_mass() / static_cast<double>(model.rank());
  const auto needed = [&](Index k) { return copies[k] < kCopyCosine && model.mass(k) > small; };
  order.erase(std::remove_if(order.begin(), order.end(), needed), order.end());
  return order;
}

Values without(const Values& values, const std::vector<Index>& dropped) {
  Values kept;
  for (const int axis : {0, 1}) {
    const Table& all = values[axis];
    kept[axis] = Table(all.rows(), all.cols() - static_cast<Index>(dropped.size()));
    for (Index k = 0, place = 0; k < all.cols(); ++k) {
      if (std::count(dropped.begin(), dropped.end(), k) > 0) continue;
      for (Index i = 0; i < all.rows(); ++i) kept[axis](i, place) = all(i, k);
      ++place;
    }
  }
  return kept;
}

void restart(Model& model, Values values) {
  for (const int axis : {0, 1}) {
    const Vector& sizes = model.data().sizes[axis];
    Vector lifts = sum_rows(values[axis], {0, sizes.size()});
    merge(lifts, model.runtime().over(axis));
    lifts *= kLift / model.data().total_sizes[axis];
    for (Index i = 0; i < sizes.size(); ++i) {
      row_of(values[axis], i) = (1 - kLift) * row_of(values[axis], i) + sizes[i] * lifts;
    }
  }
  model.reset(values);
}

}  // namespace qb::intensity
