#include "models/completion/conditional.h"

#include <algorithm>

#include "math/gaussian_batch.h"

namespace qb::completion {
namespace {

// `sums` adds the other side's moments of (v, c, 1), and `weighted` adds y (v, c, 1). The
// regressors are (v, 1) and the target is y - c, so the last two packed rows trade places.
void fold_with_offsets(double* sums, const double* weighted, Index rank) {
  double* offset_row = sums + packed_size(rank);
  double* unit_row = sums + packed_size(rank + 1);
  const double offset_squares = offset_row[rank];
  const double offset_sum = unit_row[rank];
  for (Index l = 0; l < rank; ++l) {
    unit_row[l] = weighted[l] - std::exchange(offset_row[l], unit_row[l]);
  }
  offset_row[rank] = unit_row[rank + 1];
  unit_row[rank] = weighted[rank + 1] - offset_sum;
  unit_row[rank + 1] = offset_squares - 2 * weighted[rank];
}

void fold_without_offsets(double* sums, const double* weighted, Index rank) {
  std::copy_n(weighted, rank, sums + packed_size(rank));
  sums[packed_at(rank, rank)] = 0;
}

struct Partial {
  Vector moments;
  Vector terms;
  double log_det;

  Partial& operator+=(const Partial& other) {
    moments += other.moments;
    terms += other.terms;
    log_det += other.log_det;
    return *this;
  }
};

// The dot product of these with sums times moments is the squared error.
Vector error_signs(Index dimension) {
  Vector signs = Vector::Constant(packed_size(dimension + 1), 2);
  signs.tail(dimension + 1) *= -1;
  for (Index l = 0; l <= dimension; ++l) signs[packed_at(l, l)] = 1;
  return signs;
}

Table scaled_rows(Table table, const Vector& weights, double power) {
  for (Index i = 0; i < weights.size(); ++i) row_of(table, i) *= std::pow(weights[i], power);
  return table;
}

double observed_squares(const SparseView& cells, Index i, const Vector& weights) {
  double total = 0;
  for (Index e = cells.start[i]; e < cells.start[i + 1]; ++e) {
    total += cells.value[e] * cells.value[e] * (weights.size() > 0 ? weights[cells.index[e]] : 1);
  }
  return total;
}

std::vector<double> standard_normals(const SweepKey& key, int axis, Range rows, Index dimension) {
  // One spare keeps data() from being null, which would ask for moments in place of a draw.
  std::vector<double> normals(rows.size() * dimension + 1);
  Stream stream(key, axis, rows.begin);
  for (double& normal : normals) normal = stream.normal();
  return normals;
}

}  // namespace

void accumulate(const SparseView& cells, Side& other, const Vector& other_weights, bool offsets,
                Table& sums, const Runtime& runtime) {
  if (!other.is_draw()) {
    const double* weights = other_weights.size() > 0 ? other_weights.data() : nullptr;
    multiply(cells.with_column_values(weights), other.moments(runtime), sums, runtime);
  }
  Table means = other.means(runtime);
  if (other.is_draw()) {
    sum_outer_products(cells, scaled_rows(means, other_weights, 0.5), sums, runtime);
  }
  Table weighted;
  multiply(cells, scaled_rows(std::move(means), other_weights, 1), weighted, runtime);
  const Index rank = other.dimension() - (offsets ? 1 : 0);
  const auto fold = offsets ? fold_with_offsets : fold_without_offsets;
  runtime.for_each(split_rows(cells, 8, 8 * rank), [&](Range rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      fold(sums.row(i), weighted.row(i), rank);
      sums(i, sums.cols() - 1) += observed_squares(cells, i, other_weights);
    }
  });
}

Updated update(Table& sums, const BlockPrior& prior, double weight, const Vector& row_weights,
               const SweepKey* key, int axis, const Runtime& runtime) {
  const Index d = prior.mean.size();
  const RidgePrior ridge{d, prior.mean.data(), prior.precision.data(), weight};
  const Vector signs = error_signs(d);
  const Vector pulls = prior.precision / weight;
  const Vector zeros = Vector::Zero(sums.cols());
  const auto weight_of = [&](Index i) { return row_weights.size() > 0 ? row_weights[i] : 1; };
  Vector errors(sums.rows());
  const Blocks blocks = split_evenly(sums.rows(), (d + 16) * sums.cols(), 4 * kMaxLanes);
  const Partial sum = runtime.sum(blocks, Partial{zeros, zeros, 0}, [&](Range rows) {
    Matrix before(sums.cols(), rows.size());
    for (Index i = rows.begin; i < rows.end; ++i) {
      before.col(i - rows.begin) = row_of(sums, i);
      if (row_weights.size() > 0) row_of(sums, i) *= row_weights[i];
      if (prior.shifts.rows() == 0) continue;
      row_of(sums, i).segment(packed_size(d), d) += pulls.cwiseProduct(row_of(prior.shifts, i));
    }
    const std::vector<double> normals =
        key ? standard_normals(*key, axis, rows, d) : std::vector<double>();
    Partial part{zeros, zeros,
                 solve_ridges(sums, rows, ridge, key ? normals.data() : nullptr, runtime.isa())};
    for (Index i = rows.begin; i < rows.end; ++i) {
      const auto products = before.col(i - rows.begin).cwiseProduct(row_of(sums, i));
      errors[i] = std::max(products.dot(signs), 0.0);
      if (key) part.terms += weight_of(i) * products;
      part.moments += row_of(sums, i);
    }
    return part;
  });
  return {unpack(sum.moments.data(), d + 1), unpack(sum.terms.data(), d + 1), sum.log_det,
          std::move(errors)};
}

}  // namespace qb::completion
