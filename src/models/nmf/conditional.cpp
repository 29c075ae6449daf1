#include "models/nmf/conditional.h"

#include "models/nmf/row_batch.h"

namespace qb::nmf {
namespace {

// What some rows add to a side's summaries.
struct Partial {
  Table gram;
  BatchTotals totals;

  Partial& operator+=(const Partial& other) {
    gram += other.gram;
    for (std::size_t l = 0; l < totals.sums.size(); ++l) totals.sums[l] += other.totals.sums[l];
    totals.cost += other.totals.cost;
    return *this;
  }
};

// E of the sum over row i's holes of the squared fit.
double lost_squares(const Side& side, const Table& lost, Index i) {
  const double* mean = side.means.row(i);
  double total = 0;
  for (Index l = 0; l < side.rank(); ++l) {
    const double* row = lost.row(i) + packed_size(l);
    total += 2 * mean[l] * dot(row, mean, l) + row[l] * (mean[l] * mean[l] + side.variances(i, l));
  }
  return total;
}

Table packed_squares(const Table& rows) {
  Table squares(rows.rows(), packed_size(rows.cols()));
  for (Index j = 0; j < rows.rows(); ++j) {
    for (Index l = 0; l < rows.cols(); ++l) {
      for (Index k = 0; k <= l; ++k) squares(j, packed_at(k, l)) = rows(j, k) * rows(j, l);
    }
  }
  return squares;
}

}  // namespace

void accumulate(const Grid& grid, int axis, const Side& other, double noise_precision,
                Statistics& out, const Runtime& runtime) {
  grid.multiply(axis, other.means, out.linear, noise_precision, runtime);
  out.gram = other.gram;
  if (!grid.has_holes()) {
    out.lost = Table();
    return;
  }
  const SparseView holes = grid.holes(axis);
  if (holes.value) {
    multiply(holes, packed_squares(other.means), out.lost, runtime);
  } else {
    sum_outer_products(holes, other.means, out.lost, runtime);
  }
  if (!other.uncertain) return;
  Table variances;
  multiply(holes, other.variances, variances, runtime);
  runtime.for_each(split_evenly(holes.rows, 4 * out.lost.cols()), [&](Range rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      for (Index l = 0; l < other.rank(); ++l) out.lost(i, packed_at(l, l)) += variances(i, l);
    }
  });
}

void update(Side& side, const Statistics& statistics, const Update& how, const Runtime& runtime) {
  const Index rank = side.rank();
  if (how.first == rank) return;
  const Partial nothing{Table(rank, rank), {std::vector<EntrySums>(rank), 0}};
  const Blocks blocks = split_evenly(side.size(), rank * (4 * rank + 192), kBatchRows);
  const Partial sum = runtime.sum(blocks, nothing, [&](Range rows) {
    Partial part{Table(rank, rank), update_rows(side, rows, statistics, how, runtime.isa())};
    multiply_add(side.means.view().row_range(rows).transposed(), side.means, part.gram,
                 runtime.isa(), rows.begin);
    return part;
  });
  const Vector known_squares = side.gram.diagonal().head(how.first);
  side.gram = to_matrix(sum.gram.view());
  for (Index l = 0; l < rank; ++l) {
    side.gram(l, l) = l < how.first ? known_squares[l] : sum.totals.sums[l].squares;
  }
  side.sums = sum.totals.sums;
  side.cost = sum.totals.cost;
  side.uncertain = how.take.is_moments();
}

double squared_error(const Side& side, const Statistics& statistics, const Runtime& runtime) {
  const bool holes = statistics.lost.rows() > 0;
  const Blocks blocks = split_evenly(side.size(), side.rank() * (holes ? side.rank() : 4));
  const double full = side.gram.cwiseProduct(statistics.gram).sum();
  return full - runtime.sum(blocks, 0.0, [&](Range rows) {
    double total = 0;
    for (Index i = rows.begin; i < rows.end; ++i) {
      total += 2 * row_of(side.means, i).dot(row_of(statistics.linear, i));
      if (holes) total += lost_squares(side, statistics.lost, i);
    }
    return total;
  });
}

}  // namespace qb::nmf
