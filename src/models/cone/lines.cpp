#include "models/cone/lines.h"

namespace qb::cone {
namespace {

// The precision of a share before any data, which keeps a line of few counts finite.
constexpr double kVaguePrecision = 0.25;

// Keeps the quotients of an empty line or component finite.
constexpr double kLeastSum = 1e-100;

// Calls `use(line, its row in the sample)`.
void each_sampled(const Lines& lines, Index work, const Runtime& runtime,
                  const std::function<void(Index, Index)>& use) {
  const Places& places = lines.sample->places[lines.axis];
  const Index stride = std::max<Index>(lines.means.rows / lines.sample->counts[lines.axis], 1);
  runtime.for_each(split_evenly(lines.means.rows, work / stride + 1), [&](Range range) {
    for (Index i = range.begin; i < range.end; ++i) {
      if (places[i] > 0) use(i, places[i] - 1);
    }
  });
}

Table sampled(const Lines& lines, const Runtime& runtime,
              const std::function<double(Index, Index)>& value) {
  Table out(lines.sample->counts[lines.axis], lines.means.cols);
  each_sampled(lines, 10 * out.cols(), runtime, [&](Index i, Index place) {
    for (Index k = 0; k < out.cols(); ++k) out(place, k) = value(i, k);
  });
  merge(out, runtime.over(lines.axis));
  return out;
}

// Replaces line i's amounts and their precision by a Newton step in its shares. A step that noise
// could not explain shows a line that the components do not fit, which then counts for less.
void take_step(Index i, Vector slope, Estimates& line) {
  const Index rank = slope.size();
  const double total = std::max(row_of(line.shares, i).sum(), kLeastSum);
  Matrix precision = to_matrix(line.covariances.view().row_range({i * rank, (i + 1) * rank}));
  precision *= total * total;
  precision.diagonal().array() += kVaguePrecision;
  slope *= total;
  const Matrix covariance = solve_positive(precision, Matrix::Identity(rank, rank));
  double distance = 0;
  for (Index k = 0; k < rank; ++k) {
    const double step = dot(&covariance(0, k), slope.data(), rank);
    line.shares(i, k) = line.shares(i, k) / total + step;
    distance += step * slope[k];
  }
  const double misfit = std::max(distance / static_cast<double>(2 * rank + 6), 1.0);
  for (Index k = 0; k < rank; ++k)
    row_of(line.covariances, i * rank + k) = misfit * covariance.col(k);
}

}  // namespace

Vector component_sums(const Lines& lines, const Runtime& runtime) {
  Vector sums = sum_rows(Table(lines.means), {0, lines.means.rows});
  merge(sums, runtime.over(lines.axis));
  return sums.cwiseMax(kLeastSum);
}

Estimates estimates_of(const Lines& lines, const Vector& other_sums, const Runtime& runtime) {
  const Index rank = other_sums.size();
  const Table all_slopes = lines.slopes();
  const Table slopes =
      sampled(lines, runtime, [&](Index i, Index k) { return all_slopes(i, k) / other_sums[k]; });
  Estimates estimates{
      sampled(lines, runtime, [&](Index i, Index k) { return lines.means(i, k) * other_sums[k]; }),
      Table(slopes.rows() * rank, rank)};
  each_sampled(lines, 200 * rank * rank, runtime, [&](Index i, Index place) {
    const Matrix precision = lines.precision(i);
    for (Index k = 0; k < rank; ++k) {
      row_of(estimates.covariances, place * rank + k) =
          precision.col(k).cwiseQuotient(other_sums) / other_sums[k];
    }
  });
  merge(estimates.covariances, runtime);
  runtime.for_each(split_evenly(slopes.rows(), 4 * (rank + 20) * rank * rank), [&](Range range) {
    for (Index i = range.begin; i < range.end; ++i) take_step(i, row_of(slopes, i), estimates);
  });
  return estimates;
}

Profiles profiles_of(const Lines& lines, const Vector& sums, const Runtime& runtime) {
  return {sampled(lines, runtime, [&](Index i, Index k) { return lines.means(i, k) / sums[k]; }),
          sampled(lines, runtime, [&](Index i, Index k) {
            return std::max(std::sqrt(lines.variance(i, k)) / sums[k], kLeastSum);
          })};
}

}  // namespace qb::cone
