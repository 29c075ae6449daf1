#include "models/factors.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace qb {
namespace {

// Each row's factors, draw after draw.
MatrixView stacked(const Factors& f, int axis) {
  return {f.sides[axis].factors, f.sides[axis].size, f.rank * f.draws, f.rank * f.draws, 1};
}

void cell_values(const Factors& f, Index i, Index j, double* values) {
  const auto& [rows, cols] = f.sides;
  const double shift = unseen_shift(f, i, j);
  for (Index s = 0; s < f.draws; ++s) {
    const Index row = i * f.draws + s;
    const Index col = j * f.draws + s;
    values[s] = shift + Eigen::Map<const Vector>(rows.factors + row * f.rank, f.rank)
                            .dot(Eigen::Map<const Vector>(cols.factors + col * f.rank, f.rank));
    if (rows.offsets) values[s] += rows.offsets[row] + cols.offsets[col];
  }
}

double diagonal_variance(const Factors& f, Index i, Index j) {
  const auto& [rows, cols] = f.sides;
  double total = 0;
  for (Index l = 0; l < f.rank; ++l) {
    const double u = rows.factors[i * f.rank + l];
    const double v = cols.factors[j * f.rank + l];
    const double var_u = rows.covariance[i * f.rank + l];
    const double var_v = cols.covariance[j * f.rank + l];
    total += var_u * v * v + var_v * u * u + var_u * var_v;
  }
  return total;
}

double full_variance(const Factors& f, Index i, Index j) {
  const auto& [rows, cols] = f.sides;
  const Index size = packed_size(f.rank + (rows.offsets ? 1 : 0));
  const double* u = rows.factors + i * f.rank;
  const double* v = cols.factors + j * f.rank;
  const double* cov_u = rows.covariance + i * size;
  const double* cov_v = cols.covariance + j * size;
  double total = 0;
  for (Index a = 0; a < f.rank; ++a) {
    for (Index b = 0; b <= a; ++b, ++cov_u, ++cov_v) {
      total += (a == b ? 1 : 2) * (*cov_u * (v[a] * v[b] + *cov_v) + *cov_v * u[a] * u[b]);
    }
  }
  if (!rows.offsets) return total;
  return total + 2 * (dot(cov_u, v, f.rank) + dot(cov_v, u, f.rank)) + cov_u[f.rank] +
         cov_v[f.rank];
}

double cell_variance(const Factors& f, Index i, Index j, const std::vector<double>& values,
                     double mean) {
  if (f.sides[0].covariance) {
    return std::max(f.diagonal ? diagonal_variance(f, i, j) : full_variance(f, i, j), 0.0);
  }
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return squares / static_cast<double>(std::max<Index>(f.draws - 1, 1));
}

// R's type 6: a further draw falls below it with the stated probability, however few there are.
double quantile(std::vector<double>& values, double probability) {
  const auto count = static_cast<double>(values.size());
  const double place = std::clamp(probability * (count + 1) - 1, 0.0, count - 1);
  const auto below = values.begin() + static_cast<Index>(place);
  std::nth_element(values.begin(), below, values.end());
  if (below + 1 == values.end()) return *below;
  const double above = *std::min_element(below + 1, values.end());
  return *below + (place - std::floor(place)) * (above - *below);
}

// The Cholesky factor, packed. Rounding may have left the covariance short of positive definite.
std::vector<double> packed_root(const double* covariance, Index size) {
  std::vector<double> root(covariance, covariance + packed_size(size));
  for (Index a = 0; a < size; ++a) {
    double* row = root.data() + packed_size(a);
    for (Index b = 0; b <= a; ++b) {
      const double* earlier = root.data() + packed_size(b);
      const double rest = row[b] - dot(row, earlier, b);
      if (b < a) row[b] = earlier[b] > 0 ? rest / earlier[b] : 0;
      if (b == a) row[a] = rest > 1e-12 * row[a] ? std::sqrt(rest) : 0;
    }
  }
  return root;
}

Blocks split_cells(const Factors& f, const CellList& cells) {
  return split_evenly(cells.count, 4 * (f.rank + 4) * std::max(f.draws, f.rank));
}

}  // namespace

double cell_mean(const Factors& factors, Index i, Index j, std::vector<double>& values) {
  cell_values(factors, i, j, values.data());
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(factors.draws);
}

void summarise_cells(const Factors& factors, const CellList& cells, const CellSummaries& out,
                     const Runtime& runtime) {
  runtime.for_each(split_cells(factors, cells), [&](Range block) {
    std::vector<double> values(factors.draws);
    for (Index e = block.begin; e < block.end; ++e) {
      const Index i = cells.row[e] - 1;
      const Index j = cells.col[e] - 1;
      out.mean[e] = cell_mean(factors, i, j, values);
      if (out.sd) out.sd[e] = std::sqrt(cell_variance(factors, i, j, values, out.mean[e]));
      if (out.lower) out.lower[e] = quantile(values, out.tail);
      if (out.upper) out.upper[e] = quantile(values, 1 - out.tail);
    }
  });
}

double cell_quantile(const Factors& factors, Index i, Index j, double probability, double deviate,
                     std::vector<double>& values) {
  cell_values(factors, i, j, values.data());
  if (!factors.sides[0].covariance) return quantile(values, probability);
  return values[0] + deviate * std::sqrt(cell_variance(factors, i, j, values, values[0]));
}

void draw_cells(const Factors& factors, const CellList& cells, double* out,
                const Runtime& runtime) {
  runtime.for_each(split_cells(factors, cells), [&](Range block) {
    for (Index e = block.begin; e < block.end; ++e) {
      cell_values(factors, cells.row[e] - 1, cells.col[e] - 1, out + e * factors.draws);
    }
  });
}

void draw_side(const Factors& factors, int axis, Index count, double* normals,
               const Runtime& runtime) {
  const FactorSide<const double>& side = factors.sides[axis];
  const Index size = factors.rank + (side.offsets ? 1 : 0);
  runtime.for_each(split_evenly(side.size, (size + count) * (size * size + 1)), [&](Range block) {
    for (Index i = block.begin; i < block.end; ++i) {
      const std::vector<double> root = packed_root(side.covariance + i * packed_size(size), size);
      for (Index s = 0; s < count; ++s) {
        double* z = normals + (i * count + s) * size;
        for (Index a = size - 1; a >= 0; --a) {
          const double mean =
              a < factors.rank ? side.factors[i * factors.rank + a] : side.offsets[i];
          z[a] = mean + dot(root.data() + packed_size(a), z, a + 1);
        }
      }
    }
  });
}

Table cell_terms(const Factors& f, int axis, Range rows) {
  const FactorSide<const double>& side = f.sides[axis];
  const Index width = f.rank * f.draws;
  Table table(rows.size(), width + 4);
  for (Index i = rows.begin; i < rows.end; ++i) {
    double* row = table.row(i - rows.begin);
    std::copy_n(side.factors + i * width, width, row);
    const double* offsets = side.offsets ? side.offsets + i * f.draws : nullptr;
    if (side.unseen) {
      row[width + axis] = side.unseen[2 * i] * static_cast<double>(f.draws);
      row[width + 1 - axis] = side.unseen[2 * i + 1];
    }
    row[width + 2 + axis] = offsets ? std::accumulate(offsets, offsets + f.draws, 0.0) : 0;
    row[width + 3 - axis] = 1;
  }
  return table;
}

void mean_cells(const Factors& factors, double* out, const Runtime& runtime) {
  const Table rows(cell_terms(factors, 0, {0, factors.sides[0].size}).view().transposed());
  runtime.for_each(
      split_evenly(factors.sides[1].size, rows.rows() * rows.cols(), 16), [&](Range block) {
        Table part(block.size(), rows.cols());
        multiply_add(cell_terms(factors, 1, block).view(), rows, part, runtime.isa());
        for (Index j = 0; j < block.size(); ++j) {
          std::transform(part.row(j), part.row(j) + part.cols(),
                         out + (block.begin + j) * part.cols(),
                         [&](double sum) { return sum / static_cast<double>(factors.draws); });
        }
      });
}

Svd principal_components(const Factors& factors, const Runtime& runtime) {
  Svd svd = product_svd(stacked(factors, 0), stacked(factors, 1), factors.rank,
                        factors.draws == 1 ? 2 : 4, runtime);
  svd.values /= static_cast<double>(factors.draws);
  return svd;
}

}  // namespace qb
