#include "math/cosines.h"

#include <cmath>
#include <limits>

#include "math/linear.h"

namespace qb {
namespace {

// So many dimensions of a panel stay in the first cache. Summing slab by slab also rounds less.
constexpr Index kCosineSlab = 128;

// Sums for six rows by two vectors leave room for the operands in 16 registers.
constexpr Index kCosineRows = 6;

struct CosineProduct {
  template <Index W>
  QB_INLINE static void tile(const float* const* rows, const float* panel, Range slab, float* out,
                             Index stride) {
    using P = Pack<W, float>;
    typename P::Vec sum[kCosineRows][2] = {};
    for (Index k = slab.begin; k < slab.end; ++k) {
      const typename P::Vec* columns = P::at(panel + k * kCosinePanel);
      QB_UNROLL for (Index r = 0; r < kCosineRows; ++r) {
        QB_UNROLL for (Index v = 0; v < 2; ++v) sum[r][v] += columns[v] * rows[r][k];
      }
    }
    QB_UNROLL for (Index r = 0; r < kCosineRows; ++r) {
      typename P::Vec* target = P::at(out + r * stride);
      QB_UNROLL for (Index v = 0; v < 2; ++v) {
        target[v] = slab.begin == 0 ? sum[r][v] : target[v] + sum[r][v];
      }
    }
  }

  template <Index W>
  QB_INLINE static void run(const std::vector<const float*>& rows, const Directions& right,
                            Range columns, Range slab, float* out) {
    const Index stride = columns.size();
    for (Index j = 0; j < stride; j += 2 * Pack<W, float>::kCount) {
      const float* panel = right.at(columns.begin + j);
      for (Index i = 0; i < static_cast<Index>(rows.size()); i += kCosineRows) {
        tile<W>(rows.data() + i, panel, slab, out + i * stride + j, stride);
      }
    }
  }
};

}  // namespace

Directions::Directions(Index count, Index dimensions, Index panel)
    : dimensions_(dimensions), panel_(panel), values_(count * dimensions + panel) {}

double Directions::set(Index place, const double* vector) {
  // A shorter vector counts as this long, so that no product of two lengths underflows.
  constexpr double kShortest = 1e-140;
  // A smaller entry is dropped, since products that underflow are slow.
  constexpr double kLeastEntry = 1e-15;
  const Eigen::Map<const Vector> entries(vector, dimensions_);
  const double length = std::max(entries.norm(), kShortest);
  const double inverse = 1 / length;
  float* out = values_.data() + start(place);
  for (Index k = 0; k < dimensions_; ++k) {
    const double entry = vector[k] * inverse;
    out[k * panel_] = std::abs(entry) > kLeastEntry ? static_cast<float>(entry) : 0.0F;
  }
  return length == kShortest && (entries.array() == 0).all() ? 0 : length;
}

// Each rounding is at most half an epsilon of the products' absolute sum, which is at most 1. A
// product meets one in each step of its slab, one for each slab, and three in being made.
double Directions::error() const {
  const Index roundings = std::min(dimensions_, kCosineSlab) + dimensions_ / kCosineSlab + 4;
  return static_cast<double>(roundings) * std::numeric_limits<float>::epsilon();
}

void find_cosines(const Directions& left, const std::vector<Index>& rows, const Directions& right,
                  Range columns, Buffer<float>& out, Isa isa) {
  // The last row is repeated to fill the kernel's band.
  std::vector<const float*> starts((rows.size() + kCosineRows - 1) / kCosineRows * kCosineRows);
  for (std::size_t k = 0; k < starts.size(); ++k) {
    starts[k] = left.at(rows[std::min(k, rows.size() - 1)]);
  }
  out.resize(starts.size() * columns.size());
  for (Index k = 0; k == 0 || k < left.dimensions(); k += kCosineSlab) {
    const Range slab{k, std::min(k + kCosineSlab, left.dimensions())};
    dispatch_widest<CosineProduct>(isa, starts, right, columns, slab, out.data());
  }
}

}  // namespace qb
