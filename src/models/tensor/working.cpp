#include "models/tensor/working.h"

namespace qb::tensor {
namespace {

// For each cell of a mode, the sum over some of the moments' `numbers` of their product over the
// modes, each times its coefficient.
Buffer<double> cell_sums(const Tensor& cells, int mode, const std::vector<Table>& moments,
                         Index first, const Vector& coefficients, const Runtime& runtime) {
  const Slices& own = cells[mode];
  const auto modes = static_cast<int>(cells.size());
  const Index count = coefficients.size();
  Buffer<double> sums(own.value.size());
  runtime.for_each(own.split(modes * (count + 4)), [&](Range slices) {
    std::vector<const double*> rows(modes);
    std::vector<double> leading(count);
    for (Index i = slices.begin; i < slices.end; ++i) {
      for (Index l = 0; l < count; ++l) leading[l] = moments[mode](i, first + l) * coefficients[l];
      for (Index e = own.start[i]; e < own.start[i + 1]; ++e) {
        for (int k = 1; k < modes; ++k)
          rows[k] = moments[mode_after(cells, mode, k)].row(own.others[k - 1][e]) + first;
        double sum = 0;
        for (Index l = 0; l < count; ++l) {
          double product = leading[l] * rows[1][l] * rows[2][l];
          for (int k = 3; k < modes; ++k) product *= rows[k][l];
          sum += product;
        }
        sums[e] = sum;
      }
    }
  });
  return sums;
}

// An entry off the diagonal stands for two.
Vector packed_multiples(Index columns) {
  Vector multiples = Vector::Constant(packed_size(columns), 2);
  for (Index a = 0; a < columns; ++a) multiples[packed_at(a, a)] = 1;
  return multiples;
}

Buffer<double> in_order_of(const Slices& slices, const Buffer<double>& values,
                           const Runtime& runtime) {
  Buffer<double> ordered(values.size());
  runtime.for_each(split_evenly(static_cast<Index>(values.size()), 8), [&](Range some) {
    for (Index e = some.begin; e < some.end; ++e) ordered[e] = values[slices.places[e]];
  });
  return ordered;
}

}  // namespace

Buffer<double> cell_means(const Tensor& cells, int mode, const Entries& entries,
                          const Runtime& runtime) {
  return cell_sums(cells, mode, entries.moments, packed_size(entries.columns),
                   Vector::Ones(entries.columns), runtime);
}

completion::Predictors predictors(const Tensor& cells, const Entries& entries, bool variances,
                                  const Runtime& runtime) {
  const Slices& first = cells[0];
  completion::Predictors at{{first.size(), cells[1].size(), first.start.data(),
                             first.others[0].data(), first.value.data()},
                            first.weights(),
                            cell_means(cells, 0, entries, runtime),
                            variances ? cell_sums(cells, 0, entries.moments, 0,
                                                  packed_multiples(entries.columns), runtime)
                                      : Buffer<double>(first.value.size(), 0)};
  for (Index e = 0; variances && e < at.cells.entries(); ++e) {
    at.variance[e] = std::max(at.variance[e] - at.mean[e] * at.mean[e], 0.0);
  }
  return at;
}

Working::Working(const Tensor& cells, const completion::Sites& sites, const Runtime& runtime)
    : cells_(&cells), precision_(sites.precision), remainder_(sites.remainder) {
  for (const Slices& slices : cells) {
    values_.push_back(in_order_of(slices, sites.values, runtime));
    weights_.push_back(in_order_of(slices, sites.weights, runtime));
  }
}

}  // namespace qb::tensor
