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
  RidgeTotals ridges;
  double target_squares = 0;

  Partial& operator+=(const Partial& other) {
    moments += other.moments;
    terms += other.terms;
    ridges.log_det += other.ridges.log_det;
    ridges.quadratic += other.ridges.quadratic;
    target_squares += other.target_squares;
    return *this;
  }
};

// A column for each of the table's rows.
Eigen::Map<const Eigen::ArrayXXd, 0, Eigen::OuterStride<>> block_of(const Table& table,
                                                                    Range rows) {
  return {table.row(rows.begin), table.cols(), rows.size(), Eigen::OuterStride<>(table.stride())};
}

std::vector<double> standard_normals(const SweepKey& key, int axis, Range rows, Index dimension) {
  // One spare keeps data() from being null, which would ask for moments in place of a draw.
  std::vector<double> normals(rows.size() * dimension + 1);
  Stream stream(key, axis, rows.begin);
  for (double& normal : normals) normal = stream.normal();
  return normals;
}

}  // namespace

void accumulate(const SparseView& cells, Side& other, bool offsets, Table& sums,
                const Runtime& runtime) {
  if (!other.is_draw()) multiply(cells.pattern(), other.moments(runtime), sums, runtime);
  const Table means = other.means(runtime);
  if (other.is_draw()) sum_outer_products(cells, means, sums, runtime);
  Table weighted;
  multiply(cells, means, weighted, runtime);
  const Index rank = other.dimension() - (offsets ? 1 : 0);
  const auto fold = offsets ? fold_with_offsets : fold_without_offsets;
  runtime.for_each(split_evenly(sums.rows(), 8 * rank), [&](Range rows) {
    for (Index i = rows.begin; i < rows.end; ++i) fold(sums.row(i), weighted.row(i), rank);
  });
}

Updated update(Table& sums, const BlockPrior& prior, double weight, const SweepKey* key, int axis,
               const Runtime& runtime) {
  const Index d = prior.mean.size();
  const RidgePrior ridge{d, prior.mean.data(), prior.precision.data(), weight};
  const Blocks blocks = split_evenly(sums.rows(), (d + 16) * sums.cols(), 4 * kMaxLanes);
  const Vector zeros = Vector::Zero(sums.cols());
  const Partial sum = runtime.sum(blocks, Partial{zeros, zeros, {}}, [&](Range rows) {
    Partial part{zeros, zeros, {}};
    for (Index i = rows.begin; i < rows.end; ++i) part.target_squares += sums(i, sums.cols() - 1);
    if (key) {
      const Eigen::ArrayXXd before = block_of(sums, rows);
      const std::vector<double> normals = standard_normals(*key, axis, rows, d);
      part.ridges = solve_ridges(sums, rows, ridge, normals.data(), runtime.isa());
      for (Index i = 0; i < rows.size(); ++i) {
        part.terms.array() += before.col(i) * block_of(sums, rows).col(i);
      }
    } else {
      part.ridges = solve_ridges(sums, rows, ridge, nullptr, runtime.isa());
    }
    part.moments = sum_rows(sums, rows);
    return part;
  });

  // The posterior's quadratic form is the data's plus the prior's, so the error needs no pass
  // over the cells.
  const Matrix total = unpack(sum.moments.data(), d + 1);
  double prior_quadratic = 0;
  for (Index l = 0; l < d; ++l) {
    prior_quadratic += prior.precision[l] * (total(l, l) - 2 * prior.mean[l] * total(d, l));
  }
  return {total, unpack(sum.terms.data(), d + 1), sum.ridges.log_det,
          sum.target_squares + (sum.ridges.quadratic - prior_quadratic) / weight};
}

}  // namespace qb::completion
