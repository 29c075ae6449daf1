#include "models/regression/columns.h"

namespace qb::regression {
namespace {

// Four by three sums leave room for the operands in 16 registers.
constexpr Index kBand = 4;
constexpr Index kAcross = 3;

struct WeightedSquares {
  // `band` has the weighted rows from `rows.begin` on. They meet the block's rows from `first` on.
  template <Index W>
  QB_INLINE static void tile(const Table& band, Range rows, const Table& block, Index first,
                             Table* out) {
    using S = Simd<W>;
    const Index terms = block.cols();
    const double* left = band.row(0);
    const double* right[kAcross];
    QB_UNROLL for (Index c = 0; c < kAcross; ++c) {
      right[c] = block.row(std::min(first + c, block.rows() - 1));
    }
    typename S::Vec sum[kBand][kAcross] = {};
    for (Index k = 0; k < terms; k += W) {
      QB_UNROLL for (Index r = 0; r < kBand; ++r) {
        const typename S::Vec weighted = *S::at(left + r * terms + k);
        QB_UNROLL for (Index c = 0; c < kAcross; ++c) sum[r][c] += weighted * *S::at(right[c] + k);
      }
    }
    QB_UNROLL for (Index r = 0; r < kBand; ++r) {
      const Index i = rows.begin + r;
      QB_UNROLL for (Index c = 0; c < kAcross; ++c) {
        const typename S::Vec lanes = sum[r][c];
        if (i < rows.end && first + c <= i) (*out)(i, first + c) += S::sum(&lanes);
      }
    }
  }

  template <Index W>
  QB_INLINE static void run(const Table& block, const double* weights, Range rows, Table* out) {
    using S = Simd<W>;
    const Index terms = block.cols();
    Table band(kBand, terms);
    for (Index i = rows.begin; i < rows.end; i += kBand) {
      const Range some{i, std::min(i + kBand, rows.end)};
      for (Index r = 0; r < some.size(); ++r) {
        const double* from = block.row(i + r);
        double* to = band.row(r);
        for (Index k = 0; k < terms; k += W)
          *S::at(to + k) = *S::at(from + k) * *S::at(weights + k);
      }
      for (Index j = 0; j < some.end; j += kAcross) tile<W>(band, some, block, j, out);
    }
  }
};

}  // namespace

struct BandedRoot::Kernel {
  template <Index W>
  QB_INLINE static void tile(const Band& band, const double* terms, Index stride, double* out) {
    using S = Simd<W>;
    typename S::Vec sum[kBand][kAcross] = {};
    const double* entries = band.values.data();
    for (Index j = band.rows.begin; j < band.rows.end; ++j, entries += kBand) {
      const typename S::Vec* x = S::at(terms + j * stride);
      QB_UNROLL for (Index r = 0; r < kBand; ++r) {
        QB_UNROLL for (Index v = 0; v < kAcross; ++v) sum[r][v] += x[v] * entries[r];
      }
    }
    QB_UNROLL for (Index v = 0; v < kAcross; ++v) {
      typename S::Vec squares = S::at(out)[v];
      QB_UNROLL for (Index r = 0; r < kBand; ++r) squares += sum[r][v] * sum[r][v];
      S::at(out)[v] = squares;
    }
  }

  template <Index W>
  QB_INLINE static void run(const std::vector<Band>& bands, const Table& block, double* out) {
    // So many bands stay in cache while the terms go by.
    constexpr std::size_t kBands = 16;
    for (std::size_t first = 0; first < bands.size(); first += kBands) {
      for (Index k = 0; k < block.cols(); k += kAcross * W) {
        for (std::size_t b = first; b < std::min(first + kBands, bands.size()); ++b) {
          tile<W>(bands[b], block.row(0) + k, block.stride(), out + k);
        }
      }
    }
  }
};

BandedRoot::BandedRoot(const MatrixView& root) {
  for (Index first = 0; first < root.cols; first += kBand) {
    const MatrixView part = root.col_range({first, std::min(first + kBand, root.cols)});
    const auto is_zero = [&](Index j) {
      for (Index r = 0; r < part.cols; ++r) {
        if (part(j, r) != 0) return false;
      }
      return true;
    };
    Range rows{0, root.rows};
    while (rows.size() > 0 && is_zero(rows.end - 1)) --rows.end;
    while (rows.size() > 0 && is_zero(rows.begin)) ++rows.begin;
    std::vector<double> values(rows.size() * kBand);
    for (Index j = 0; j < rows.size(); ++j) {
      for (Index r = 0; r < part.cols; ++r) values[j * kBand + r] = part(rows.begin + j, r);
    }
    bands_.push_back({rows, std::move(values)});
  }
}

std::vector<double> BandedRoot::variances(const Table& block, Isa isa) const {
  std::vector<double> out(block.cols());
  dispatch_widest<Kernel>(isa, bands_, block, out.data());
  return out;
}

void add_weighted_squares(const Table& block, const double* weights, Range rows, Table& out,
                          Isa isa) {
  dispatch_widest<WeightedSquares>(isa, block, weights, rows, &out);
}

}  // namespace qb::regression
