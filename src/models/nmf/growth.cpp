#include "models/nmf/growth.h"

#include "math/svd.h"

namespace qb::nmf {
namespace {

// The least noise variance that can be told from rounding.
constexpr double kRounding = 1e-12;

// The noise's variance, as a share of the data's mean square, when no cell is left to estimate it.
constexpr double kExactFit = 1e-6;

// Sweeps on nearly exact data leave about this share of the squares unfitted when they settle. That
// remainder is low in rank, and would pass for a component.
constexpr double kUnsettledShare = 4e-5;

// A new component is fitted to a residual that the others have partly taken up, so it is tried at
// half the size that can be seen. One that is kept through a new start must clear it with room.
constexpr double kTriedSquares = 0.25;
constexpr double kKeptSquares = 2;

// The first SVD looks for this many components, and doubles for as long as all of them show.
constexpr Index kFirstSketch = 20;

std::vector<double> fitted_holes(const Model& model, int axis) {
  if (!model.grid().has_holes() || model.rank() == 0) return {};
  const SparseView holes = model.grid().holes(axis);
  const Table& own = model.side(axis).means;
  const Table& other = model.side(1 - axis).means;
  std::vector<double> values(holes.entries());
  model.runtime().for_each(split_rows(holes, 4 * model.rank()), [&](Range rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      for (Index e = holes.start[i]; e < holes.start[i + 1]; ++e) {
        values[e] = dot(own.row(i), other.row(holes.index[e]), model.rank());
        if (holes.value) values[e] *= holes.value[e];
      }
    }
  });
  return values;
}

// Of y - u v', with 0 in the holes. The matrix is never formed.
Svd residual_svd(const Model& model, Index count, int passes, double noise_precision) {
  const Runtime& runtime = model.runtime();
  const auto along = [&](int axis) {
    return [&, axis, fitted = fitted_holes(model, axis)](const Table& x, Table& out) {
      model.grid().multiply(axis, x, out, noise_precision, runtime);
      if (model.rank() == 0) return;
      out += times(model.side(axis).means, -cross_product(model.side(1 - axis).means, x, runtime),
                   runtime);
      if (fitted.empty()) return;
      Table unseen;
      multiply(model.grid().holes(axis).with_values(fitted.data()), x, unseen, runtime);
      out += unseen;
    };
  };
  return truncated_svd({model.grid().size(0), model.grid().size(1), along(0), along(1)}, count,
                       passes, runtime);
}

// The noise may turn out too small for floats, and then the work is done again without them.
Svd residual_svd(const Model& model, Index count, int passes) {
  const double cells = model.grid().observed();
  const double before = model.noise().precision();
  Svd svd = residual_svd(model, count, passes, before);
  const double after =
      cells / std::max(model.squared_error() - svd.values.squaredNorm(), kRounding);
  const Runtime& runtime = model.runtime();
  if (!runtime.allows_floats(cells, before) || runtime.allows_floats(cells, after)) return svd;
  return residual_svd(model, count, passes, after);
}

// The norms of each column's positive part (row 0) and negative part (row 1).
Matrix part_norms(const Table& vectors) {
  Matrix squares = Matrix::Zero(2, vectors.cols());
  for (Index i = 0; i < vectors.rows(); ++i) {
    for (Index l = 0; l < vectors.cols(); ++l) {
      squares(vectors(i, l) < 0, l) += vectors(i, l) * vectors(i, l);
    }
  }
  return squares.cwiseSqrt();
}

// Each pair of singular vectors gives the larger of its two non-negative parts (Boutsidis and
// Gallopoulos 2008). The SVD is of a matrix in which that `share` of the cells was observed.
void add_positive_parts(Model& model, const Svd& svd, Index count, double share) {
  const std::array<const Table*, 2> vectors{&svd.u, &svd.v};
  const Matrix sizes = part_norms(svd.u).cwiseProduct(part_norms(svd.v));
  Vector factors(count);
  for (Index l = 0; l < count; ++l) {
    factors[l] = std::sqrt(svd.values[l] / share) * (sizes(0, l) >= sizes(1, l) ? 1 : -1);
  }
  std::array<Table, 2> values;
  for (const int axis : {0, 1}) {
    values[axis].reshape(vectors[axis]->rows(), count);
    for (Index i = 0; i < values[axis].rows(); ++i) {
      row_of(values[axis], i) =
          row_of(*vectors[axis], i).head(count).cwiseProduct(factors).cwiseMax(0);
    }
  }
  model.add_components(values);
}

// The variance of a residual cell once `count` more components are out; NaN if none is left.
double leftover_variance(const Model& model, const Svd& svd, Index count) {
  const Index rows = svd.u.rows() - model.rank() - count;
  const Index cols = svd.v.rows() - model.rank() - count;
  if (rows <= 0 || cols <= 0) return std::nan("");
  const double squares = model.squared_error() - svd.values.head(count).squaredNorm();
  return std::max(squares / static_cast<double>(rows * cols), kRounding);
}

Index count_above_noise(const Model& model, const Svd& svd) {
  const Index rows = svd.u.rows() - model.rank();
  const Index cols = svd.v.rows() - model.rank();
  const double share = model.grid().observed_share();
  const bool known = model.noise().is_known();
  // In a single row or column nothing tells the noise from the signal.
  if (!known && model.rank() == 0 && std::min(rows, cols) == 1) return svd.values[0] > 0 ? 1 : 0;
  // The last singular values of a square matrix are too small to estimate the noise from.
  const Index narrow = std::min(rows, cols);
  const Index most = known ? narrow : narrow - narrow * narrow / (2 * std::max(rows, cols));
  for (Index count = std::min(most, svd.values.size()); count > 0; --count) {
    const double variance =
        known ? share / model.noise().precision() : leftover_variance(model, svd, count);
    const double edge = noise_edge(rows - count + 1, cols - count + 1);
    const double squares = svd.values[count - 1] * svd.values[count - 1];
    const bool shows = squares > edge * edge * variance / model.alpha();
    if (shows && (model.rank() == 0 ||
                  squares > share * share * kTriedSquares * least_visible_squares(model)))
      return count;
  }
  return 0;
}

void add_from(Model& model, const Svd& svd, Index count) {
  const double variance = leftover_variance(model, svd, count);
  model.guess_noise(std::isnan(variance) ? kExactFit : variance);
  const bool sketches_data = model.rank() == 0 && !model.grid().has_holes();
  add_positive_parts(model, svd, count, model.grid().observed_share());
  if (sketches_data) {
    model.settle(Grid(model.grid(), svd, model.grid().sum_of_squares()), kStartSlack, 100);
  } else {
    model.settle(model.grid(), kStartSlack, 3);
  }
}

}  // namespace

double noise_edge(Index rows, Index cols) {
  // The margin is three units of the Tracy-Widom law.
  const double narrowness = 1 / std::sqrt(rows) + 1 / std::sqrt(cols);
  return std::sqrt(rows) + std::sqrt(cols) + 1.5 * std::cbrt(narrowness);
}

double least_visible_squares(const Model& model) {
  const Grid& grid = model.grid();
  const double noise = std::pow(noise_edge(grid.size(0), grid.size(1)), 2) / model.weight();
  return std::max(noise, kUnsettledShare * grid.sum_of_squares()) / grid.observed_share();
}

double unexplained_squares(const Model& model) {
  const Grid& grid = model.grid();
  const Svd svd = residual_svd(model, std::min({Index{4}, grid.size(0), grid.size(1)}), 2);
  const double squares = svd.values[0] * svd.values[0] * model.weight() / grid.observed_share();
  return std::max(squares - std::pow(noise_edge(grid.size(0), grid.size(1)), 2), 0.0);
}

void grow(Model& model, Index count) {
  // Spare singular vectors make the sketch of the data a fair one.
  const Index tried = std::min({2 * count, model.grid().size(0), model.grid().size(1)});
  if (count > 0) add_from(model, residual_svd(model, tried, 2), count);
}

bool refactor(Model& model) {
  if (model.known() > 0 || model.rank() < 2) return false;
  const Svd fit = product_svd(model.side(0).means.view(), model.side(1).means.view(), model.rank(),
                              1, model.runtime());
  const Index count =
      (fit.values.array().square() > kKeptSquares * least_visible_squares(model)).count();
  if (count == 0 || count == model.rank()) return false;
  model.keep_components({}, 0, Matrix::Identity(model.rank(), model.rank()));
  add_positive_parts(model, fit, count, 1);
  // The fit's own error stands in for the noise, which the sketch lacks.
  model.settle(Grid(model.grid(), fit, fit.values.squaredNorm() + model.squared_error()),
               kStartSlack, 300);
  return true;
}

Index grow_to_noise(Model& model, Index most) {
  // Only the singular values of complete data count the components. Holes and the constraint both
  // add more to a residual, so from there growth goes by stages.
  if (model.rank() > 0 || model.grid().has_holes()) most = std::min(most, 1 + model.rank() / 4);
  Index tried = std::min<Index>(most, kFirstSketch);
  while (tried > 0) {
    const Svd svd = residual_svd(
        model, std::min({std::max<Index>(tried, 4), model.grid().size(0), model.grid().size(1)}),
        3);
    const Index count = std::min(count_above_noise(model, svd), tried);
    if (count < tried || tried == most) {
      if (count > 0) add_from(model, svd, count);
      return count;
    }
    tried = std::min(most, 2 * tried);
  }
  return 0;
}

}  // namespace qb::nmf
