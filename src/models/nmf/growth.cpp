#include "models/nmf/growth.h"

#include <cstdlib>
#include "math/svd.h"

namespace qb::nmf {
namespace {

// The least noise variance that can be told from rounding.
constexpr double kRounding = 1e-12;

std::vector<double> fitted_holes(const Model& model, int axis) {
  if (!model.grid().holes() || model.rank() == 0) return {};
  const SparseView holes = model.grid().holes()->along(axis);
  const Table& own = model.side(axis).means;
  const Table& other = model.side(1 - axis).means;
  std::vector<double> values(holes.entries());
  model.runtime().for_each(split_rows(holes, 4 * model.rank()), [&](Range rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      for (Index e = holes.start[i]; e < holes.start[i + 1]; ++e) {
        values[e] = dot(own.row(i), other.row(holes.index[e]), model.rank());
      }
    }
  });
  return values;
}

// Of y - u v', with 0 in the holes. The matrix is never formed.
Svd residual_svd(const Model& model, Index count, int passes) {
  const Runtime& runtime = model.runtime();
  const auto along = [&](int axis) {
    return [&, axis, fitted = fitted_holes(model, axis)](const Table& x, Table& out) {
      model.grid().multiply(axis, x, out, runtime);
      if (model.rank() == 0) return;
      out += times(model.side(axis).means, -cross_product(model.side(1 - axis).means, x, runtime),
                   runtime);
      if (fitted.empty()) return;
      Table unseen;
      multiply(model.grid().holes()->along(axis).with_values(fitted.data()), x, unseen, runtime);
      out += unseen;
    };
  };
  return truncated_svd({model.grid().size(0), model.grid().size(1), along(0), along(1)}, count,
                       passes, runtime);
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
// Gallopoulos 2008).
void add_positive_parts(Model& model, const Svd& svd, Index count) {
  const std::array<const Table*, 2> vectors{&svd.u, &svd.v};
  const Matrix sizes = part_norms(svd.u).cwiseProduct(part_norms(svd.v));
  const double share =
      model.grid().observed() / static_cast<double>(svd.u.rows() * svd.v.rows());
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
  const double share =
      model.grid().observed() / static_cast<double>(svd.u.rows() * svd.v.rows());
  const bool known = model.noise().is_known();
  // In a single row or column nothing tells the noise from the signal.
  if (!known && model.rank() == 0 && std::min(rows, cols) == 1) return svd.values[0] > 0 ? 1 : 0;
  // The last singular values of a square matrix are too small to estimate the noise from.
  const Index most = known ? svd.values.size() : std::min(rows, cols) - std::min(rows, cols) * std::min(rows, cols) / (2 * std::max(rows, cols));
  for (Index count = std::min(most, svd.values.size()); count > 0; --count) {
    const double variance =
        known ? share / model.noise().precision() : leftover_variance(model, svd, count);
    const double edge = noise_edge(std::max<Index>(rows - count + 1, 1), std::max<Index>(cols - count + 1, 1));
    const double squares = svd.values[count - 1] * svd.values[count - 1];
    const bool shows = squares > edge * edge * variance / model.alpha();
    if (shows && (model.rank() == 0 || squares > share * share * faint_squares(model) / 4)) return count;
  }
  return 0;
}

void add_from(Model& model, const Svd& svd, Index count) {
  const double variance = leftover_variance(model, svd, count);
  model.guess_noise(std::isnan(variance) ? 1e-6 : variance);
  add_positive_parts(model, svd, count);
}

}  // namespace

double noise_edge(Index rows, Index cols) {
  // The margin is three units of the Tracy-Widom law.
  const double narrowness = 1 / std::sqrt(rows) + 1 / std::sqrt(cols);
  return std::sqrt(rows) + std::sqrt(cols) + 1.5 * std::cbrt(narrowness);
}

double faint_squares(const Model& model) {
  const Grid& grid = model.grid();
  const double cells = static_cast<double>(grid.size(0) * grid.size(1));
  const double noise = std::pow(noise_edge(grid.size(0), grid.size(1)), 2) / model.weight();
  return std::max(noise, 4e-5 * grid.sum_of_squares()) * cells / grid.observed();
}

void grow(Model& model, Index count) {
  if (count > 0) add_from(model, residual_svd(model, count, getenv("SP") ? atoi(getenv("SP")) : 1), count);
}

Index grow_to_noise(Model& model, Index most) {
  Index tried = std::min<Index>(most, model.rank() == model.known() ? 20 : 4 + model.rank() / 4);
  while (tried > 0) {
    const Svd svd = residual_svd(model, tried, 3);
    const Index count = count_above_noise(model, svd);
    if (count < tried || tried == most) {
      if (count > 0) add_from(model, svd, count);
      return count;
    }
    tried = std::min(most, 2 * tried);
  }
  return 0;
}

}  // namespace qb::nmf
