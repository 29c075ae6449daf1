#include "models/tensor/working.h"

namespace qb::tensor {
namespace {

// Some of the numbers in each slice's moments, from `first` on, and a coefficient for each.
struct Combination {
  const std::vector<Table>& moments;
  Index first;
  const Vector& coefficients;
};

struct CellSums {
  // Both have `count` numbers, in whole vectors.
  template <Index W>
  QB_INLINE static double dot_vectors(const double* a, const double* b, Index count) {
    using S = Simd<W>;
    constexpr int kChains = 4;
    typename S::Vec sums[kChains] = {};
    Index k = 0;
    for (; k + kChains * W <= count; k += kChains * W) {
      QB_UNROLL for (int c = 0; c < kChains; ++c) sums[c] += S::at(a + k)[c] * S::at(b + k)[c];
    }
    for (; k < count; k += W) sums[0] += *S::at(a + k) * *S::at(b + k);
    const typename S::Vec sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    return S::sum(&sum);
  }

  template <Index W>
  QB_INLINE static void multiply(const double* a, const double* b, Index count, double* out) {
    using S = Simd<W>;
    for (Index k = 0; k < count; k += W) *S::at(out + k) = *S::at(a + k) * *S::at(b + k);
  }

  template <Index W>
  QB_INLINE static void run(const Tensor& cells, int mode, const Combination& of, Range slices,
                            double* sums) {
    const Slices& own = cells[mode];
    const auto shared_modes = static_cast<int>(own.others.size()) - 1;
    const Table& last = of.moments[mode_after(cells, mode, shared_modes + 1)];
    const std::int32_t* last_index = own.others.back().data();
    // The padding of the first row stays 0, and cancels what is read past the last number.
    Table room(2, of.coefficients.size());
    const Index count = room.stride();
    for (Index i = slices.begin; i < slices.end; ++i) {
      for (Index l = 0; l < room.cols(); ++l)
        room(0, l) = of.moments[mode](i, of.first + l) * of.coefficients[l];
      for (Range rest = own.cells_of(i); rest.size() > 0;) {
        const Range fibre = own.first_fibre(rest);
        for (int m = 0; m < shared_modes; ++m) {
          const Table& other = of.moments[mode_after(cells, mode, m + 1)];
          multiply<W>(room.row(m > 0), other.row(own.others[m][fibre.begin]) + of.first, count,
                      room.row(1));
        }
        for (Index e = fibre.begin; e < fibre.end; ++e)
          sums[e] = dot_vectors<W>(room.row(1), last.row(last_index[e]) + of.first, count);
        rest.begin = fibre.end;
      }
    }
  }
};

// For each cell of a mode, the sum over those numbers of their product over the modes, each times
// its coefficient.
Buffer<double> cell_sums(const Tensor& cells, int mode, const Combination& of,
                         const Runtime& runtime) {
  const Slices& own = cells[mode];
  Buffer<double> sums(own.value.size());
  runtime.for_each(own.split(of.coefficients.size() + 16), [&](Range slices) {
    dispatch<CellSums>(runtime.isa(), cells, mode, of, slices, sums.data());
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
  return cell_sums(cells, mode,
                   {entries.moments, packed_size(entries.columns), Vector::Ones(entries.columns)},
                   runtime);
}

completion::Predictors predictors(const Tensor& cells, const Entries& entries, bool variances,
                                  const Runtime& runtime) {
  const Slices& first = cells[0];
  completion::Predictors at{
      {first.size(), cells[1].size(), first.start.data(), first.others[0].data(),
       first.value.data()},
      first.weights(),
      cell_means(cells, 0, entries, runtime),
      variances
          ? cell_sums(cells, 0, {entries.moments, 0, packed_multiples(entries.columns)}, runtime)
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
