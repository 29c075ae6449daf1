#include "models/tensor/growth.h"

#include "math/svd.h"

namespace qb::tensor {
namespace {

constexpr int kSpectralPasses = 3;
constexpr int kHeldPasses = 4;
constexpr int kFreePasses = 6;
constexpr Index kExtraCandidates = 4;
constexpr double kCopy = 0.95;  // the cosine between two candidates

// In the order of a mode's cells.
Buffer<double> residuals(const Model& model, const Working& working, int mode) {
  Buffer<double> left = cell_means(model.cells(), mode, model.entries(), model.runtime());
  const double* values = working.values(mode);
  for (std::size_t e = 0; e < left.size(); ++e) left[e] = values[e] - left[e];
  return left;
}

// Each over the standard deviation of its noise.
Buffer<double> standardised(Buffer<double> left, const double* weights) {
  for (std::size_t e = 0; weights && e < left.size(); ++e) left[e] *= std::sqrt(weights[e]);
  return left;
}

// Multiplies x by the Gram matrix of the fibres, less its diagonal, which holds the noise and would
// drown a sparse tensor's signal.
void add_fibres(const Slices& cells, const double* values, Range slices, const Table& x,
                Table& out) {
  const Buffer<std::int32_t>& last = cells.others.back();
  Vector sum(x.cols());
  for (Index i = slices.begin; i < slices.end; ++i) {
    for (Index first = cells.start[i], end = 0; first < cells.start[i + 1]; first = end) {
      end = cells.first_fibre({first, cells.start[i + 1]}).end;
      if (end - first == 1) continue;
      sum.setZero();
      for (Index e = first; e < end; ++e) sum += values[e] * row_of(x, last[e]);
      for (Index e = first; e < end; ++e)
        row_of(out, last[e]) += values[e] * (sum - values[e] * row_of(x, last[e]));
    }
  }
}

// Of the mode before that of these cells.
Table leading_directions(const Slices& cells, const double* values, Index size, Index count,
                         const Runtime& runtime) {
  const Blocks blocks = cells.split(count);
  const auto gram = [&](const Table& x, Table& out) {
    out = Table(size, x.cols());
    // The blocks write to the same rows, so they take turns.
    for (const Range slices : blocks)
      runtime.run(1, [&](Index) { add_fibres(cells, values, slices, x, out); });
  };
  return truncated_svd({size, size, gram, gram}, count, kSpectralPasses, runtime).u;
}

// Scales each column to a mean square of 1, and sets `sizes` to what its root was.
Table as_terms(const Table& columns, Vector& sizes) {
  const Index count = columns.cols();
  sizes.setZero(count);
  for (Index i = 0; i < columns.rows(); ++i) sizes += row_of(columns, i).cwiseAbs2();
  sizes = (sizes / static_cast<double>(columns.rows())).cwiseSqrt().cwiseMax(1e-100);
  Table terms(columns.rows(), 2 * count + 1);
  for (Index i = 0; i < columns.rows(); ++i) {
    const auto unit = row_of(columns, i).cwiseQuotient(sizes);
    row_of(terms, i) << unit.cwiseAbs2(), unit, 1;
  }
  return terms;
}

// Each column by itself. The ridge keeps slices with few cells from taking it over.
Table least_squares(const Table& sums, Index count) {
  const Vector ridge = sum_rows(sums, {0, sums.rows()}).head(count).array() /
                           (4.0 * static_cast<double>(sums.rows())) +
                       1e-100;
  Table columns(sums.rows(), count);
  for (Index i = 0; i < sums.rows(); ++i) {
    row_of(columns, i) =
        row_of(sums, i).segment(count, count).cwiseQuotient(row_of(sums, i).head(count) + ridge);
  }
  return columns;
}

Table random_columns(Index rows, Index count, Stream& stream) {
  Table columns(rows, count);
  for (Index i = 0; i < rows; ++i) row_of(columns, i) = normal_vector(count, stream);
  return columns;
}

// The largest candidates, less any that is all but a copy of one already taken.
std::vector<Index> distinct(const std::vector<Table>& units, Vector sizes, Index count,
                            const Runtime& runtime) {
  Matrix cosines = Matrix::Ones(sizes.size(), sizes.size());
  for (const Table& unit : units) {
    cosines.array() *=
        cross_product(unit, unit, runtime).array() / static_cast<double>(unit.rows());
  }
  std::vector<Index> taken;
  Index best = 0;
  while (static_cast<Index>(taken.size()) < count && sizes.maxCoeff(&best) > 0) {
    taken.push_back(best);
    const Vector likeness = cosines.col(best).cwiseAbs();
    sizes = (likeness.array() < kCopy).select(sizes.array() * (1 - likeness.array()), 0);
    sizes[best] = 0;
  }
  return taken;
}

}  // namespace

// The longest mode takes the leading directions of the residuals, which sets the candidates apart.
// The other modes are fitted to them, and then each candidate goes its own way.
void grow(Model& model, Index wanted) {
  const Index count = wanted + kExtraCandidates;
  const Tensor& cells = model.cells();
  const int modes = model.modes();
  const auto longest = static_cast<int>(
      std::max_element(cells.begin(), cells.end(),
                       [](const Slices& a, const Slices& b) { return a.size() < b.size(); }) -
      cells.begin());
  Stream stream(SweepKey{}, model.rank());
  std::vector<Buffer<double>> left(modes);
  std::vector<Table> tables(modes);
  std::vector<Terms> terms(modes);
  Vector sizes;
  const Working working = model.working();
  for (int mode = 0; mode < modes; ++mode) {
    terms[mode] = {&tables[mode], &model.noise().lines(mode).weights()};
    tables[mode] = as_terms(random_columns(cells[mode].size(), count, stream), sizes);
  }
  const int next = mode_after(cells, longest);
  Table directions = leading_directions(
      cells[next], standardised(residuals(model, working, next), working.weights(next)).data(),
      cells[longest].size(), count, model.runtime());
  for (int mode = 0; mode < modes; ++mode) left[mode] = residuals(model, working, mode);
  // Where the fibres show no direction, a random one takes its place.
  directions += random_columns(directions.rows(), count, stream) *= 1e-6;
  tables[longest] = as_terms(directions, sizes);
  Table sums;
  const bool floats = model.runtime().allows_floats(static_cast<double>(left[0].size()));
  for (int step = 0; step < (kHeldPasses + kFreePasses) * modes; ++step) {
    const int mode = mode_after(cells, next, step);
    if (mode == longest && step < kHeldPasses * modes) continue;
    contract(cells, terms, {mode, left[mode].data(), working.weights(mode), count, floats}, sums,
             model.runtime());
    tables[mode] = as_terms(least_squares(sums, count), sizes);
  }
  for (Table& table : tables) table = Table(table.view().col_range({count, 2 * count}));
  const std::vector<Index> taken = distinct(tables, sizes, wanted, model.runtime());
  Matrix choice = Matrix::Zero(count, static_cast<Index>(taken.size()));
  for (Index k = 0; k < choice.cols(); ++k)
    choice(taken[k], k) = std::pow(sizes[taken[k]], 1.0 / modes);
  for (Table& table : tables) table = times(table, choice, model.runtime());
  model.add_components(tables);
}

}  // namespace qb::tensor
