#include "models/sparse/products.h"

#include <numeric>

namespace qb::sparse {
namespace {

// Up to here the whole Gram matrix costs less than the parts that the sweeps would ask for.
constexpr Index kMostForGram = 2048;

std::vector<Index> run_of(Index first, Index count) {
  std::vector<Index> columns(count);
  std::iota(columns.begin(), columns.end(), first);
  return columns;
}

}  // namespace

Products::Products(const Problem& problem, const Runtime& runtime) : problem_(problem), starts_{0} {
  for (const Variable& variable : problem.variables) {
    starts_.push_back(starts_.back() + packed_size(variable.width));
  }
  // A variable of one column is standardised.
  within_.assign(starts_.back(), static_cast<double>(problem.rows()));
  const auto count = static_cast<Index>(problem.variables.size());
  runtime.for_each(split_evenly(count, problem.rows() * starts_.back() / count), [&](Range block) {
    for (Index v = block.begin; v < block.end; ++v) {
      const Variable& variable = problem.variables[v];
      if (variable.width == 1) continue;
      std::vector<Index> columns = run_of(variable.first, variable.width);
      const Table values = problem.columns.read(columns);
      if (variable.width % 2 == 1) columns.push_back(variable.first);
      const Table square = cross(values, columns, nullptr);
      for (Index i = 0; i < variable.width; ++i) {
        std::copy_n(square.row(i), i + 1, &within_[starts_[v] + packed_size(i)]);
      }
    }
  });
  if (problem.columns.count() <= kMostForGram) fill_gram(runtime);
}

void Products::fill_gram(const Runtime& runtime) {
  constexpr Index kBlock = 16;
  const Index count = problem_.columns.count();
  std::vector<Index> columns = run_of(0, count);
  if (count % 2 == 1) columns.push_back(0);
  gram_.reshape(count + 1, count);
  runtime.run((count + kBlock - 1) / kBlock, [&](Index b) {
    const Index first = b * kBlock;
    const Index size = std::min(kBlock, count - first);
    const Table part = cross(problem_.columns.read(run_of(first, size)),
                             {columns.begin(), columns.begin() + first + size + size % 2}, nullptr);
    for (Index j = 0; j < first + size; ++j) {
      for (Index i = std::max(first, j); i < first + size; ++i) {
        gram_(i, j) = gram_(j, i) = part(i - first, j);
      }
    }
  });
  const Table response(view_of(Matrix(problem_.response.transpose())));
  std::copy_n(cross(response, columns, &runtime).row(0), count, gram_.row(count));
}

Table Products::cross(const Table& vectors, const std::vector<Index>& columns,
                      const Runtime* runtime) const {
  Table out(vectors.rows(), static_cast<Index>(columns.size()));
  const auto task = [&](Range places) {
    problem_.columns.cross(vectors, columns, places, out, problem_.isa);
  };
  runtime ? runtime->for_each(split_evenly(out.cols(), vectors.rows() * vectors.cols(), 8), task)
          : task({0, out.cols()});
  return out;
}

Table Products::between(const std::vector<Index>& members, const std::vector<Index>& columns,
                        const Table* response, const Runtime* runtime) const {
  const auto count = static_cast<Index>(members.size());
  if (gram_.rows() == 0) {
    Table vectors(count + (response ? 1 : 0), problem_.rows());
    for (Index k = 0; k < count; ++k) problem_.columns.read(members[k], vectors.row(k));
    if (response) row_of(vectors, count) = row_of(*response, 0);
    return cross(vectors, columns, runtime);
  }
  Table out(count + (response ? 1 : 0), static_cast<Index>(columns.size()));
  for (Index k = 0; k < out.rows(); ++k) {
    const double* row = gram_.row(k < count ? members[k] : gram_.cols());
    std::transform(columns.begin(), columns.end(), out.row(k), [&](Index j) { return row[j]; });
  }
  // Latent values change with each sweep.
  if (response && problem_.binary) {
    row_of(out, count) = row_of(cross(*response, columns, runtime), 0);
  }
  return out;
}

}  // namespace qb::sparse
