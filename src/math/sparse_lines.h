// The two kernels of a pass over one line of a sparse matrix, in doubles or in floats: a dot
// product for each of its entries, and a weighted sum of the rows that they select.
#pragma once

#include <algorithm>
#include <utility>

#include "math/gather.h"
#include "math/transpose.h"

namespace qb {

// The entries of one line.
struct Line {
  const std::int32_t* index;
  Index count;
};

// Rows that are padded with zeros to whole vectors.
template <class Number>
struct Rows {
  const Number* values;
  Index stride;
  const Number* row(Index i) const { return values + i * stride; }
};

// dots() may write this many places past a line's end.
constexpr Index kDotOverrun = 2 * kMaxLanes;

template <Index W, class Number>
class LineKernels {
  using P = Pack<W, Number>;
  using Vec = typename P::Vec;
  static constexpr Index kLanes = P::kCount;

 public:
  // out[e] is `own` times the row of entry e.
  QB_INLINE static void dots(const Line& line, const Number* own, const Rows<Number>& rows,
                             double* out) {
    Index e = 0;
    for (; e + kLanes <= line.count; e += kLanes) dot_group(line.index + e, own, rows, out + e);
    if (e == line.count) return;
    std::int32_t last[kLanes];
    QB_UNROLL for (Index c = 0; c < kLanes; ++c) last[c] =
        line.index[std::min(e + c, line.count - 1)];
    dot_group(last, own, rows, out + e);
  }

  // Adds the entries' rows, each times its weight, to the `width` places of out.
  QB_INLINE static void add_rows(const Line& line, const Number* weights, const Rows<Number>& rows,
                                 Index width, double* out) {
    for (Index first = 0; first < line.count; first += kFloatRun) {
      const Line run{line.index + first, std::min(kFloatRun, line.count - first)};
      for (Index k = 0; k < width; k += 3 * kLanes) {
        const Rows<Number> part{rows.values + k, rows.stride};
        const Index left = width - k;
        if (left > 2 * kLanes) {
          add_vectors<3>(run, weights + first, part, left, out + k);
        } else if (left > kLanes) {
          add_vectors<2>(run, weights + first, part, left, out + k);
        } else {
          add_vectors<1>(run, weights + first, part, left, out + k);
        }
      }
    }
  }

  // Both kernels in one reading of the rows: each is weighted by its entry's value over its dot
  // product, to which `least` is added. The rows must be at most kWidestFused long.
  QB_INLINE static void add_ratios(const Line& line, const double* values, const Number* own,
                                   const Rows<Number>& rows, Number least, Index width,
                                   double* out) {
    for (Index first = 0; first < line.count; first += kFloatRun) {
      const Line run{line.index + first, std::min(kFloatRun, line.count - first)};
      if (rows.stride == kLanes) {
        ratio_vectors<1>(run, values + first, own, rows.values, least, width, out);
      } else if (rows.stride == 2 * kLanes) {
        ratio_vectors<2>(run, values + first, own, rows.values, least, width, out);
      } else if (rows.stride == 3 * kLanes) {
        ratio_vectors<3>(run, values + first, own, rows.values, least, width, out);
      } else {
        ratio_vectors<4>(run, values + first, own, rows.values, least, width, out);
      }
    }
  }

  static constexpr Index kWidestFused = 4 * Pack<W, Number>::kCount;

  // Leaves the sum of each vector in its own lane of the first.
  template <Index Span>
  QB_INLINE static void sum_each(Vec* sums) {
    QB_UNROLL for (Index c = 0; c < kLanes; c += 2 * Span) {
      trade_lanes<P, Span>(sums + c, sums + c + Span, std::make_index_sequence<kLanes>());
      sums[c] += sums[c + Span];
    }
    if constexpr (2 * Span < kLanes) sum_each<2 * Span>(sums);
  }

 private:
  QB_INLINE static void dot_group(const std::int32_t* index, const Number* own,
                                  const Rows<Number>& rows, double* out) {
    Vec sums[kLanes];
    const Number* picked[kLanes];
    QB_UNROLL for (Index c = 0; c < kLanes; ++c) {
      picked[c] = rows.row(index[c]);
      sums[c] = *P::at(own) * *P::at(picked[c]);
    }
    for (Index k = kLanes; k < rows.stride; k += kLanes) {
      QB_UNROLL for (Index c = 0; c < kLanes; ++c) sums[c] +=
          *P::at(own + k) * *P::at(picked[c] + k);
    }
    sum_each<1>(sums);
    QB_UNROLL for (Index k = 0; k < kLanes; k += W) * Simd<W>::at(out + k) =
        typename Simd<W>::Vec{};
    add_to_doubles<W>(reinterpret_cast<const Number*>(sums), kLanes, out);
  }

  // Several entries are in flight at once, since each sum waits for its last addition.
  template <Index N>
  QB_INLINE static void add_vectors(const Line& line, const Number* weights,
                                    const Rows<Number>& rows, Index width, double* out) {
    constexpr Index kWays = N == 1 ? 4 : 2;
    Vec sums[kWays][N] = {};
    Index e = 0;
    for (; e + kWays <= line.count; e += kWays) {
      QB_UNROLL for (Index c = 0; c < kWays; ++c) {
        add_row<N>(weights[e + c], rows.row(line.index[e + c]), sums[c]);
      }
    }
    for (; e < line.count; ++e) add_row<N>(weights[e], rows.row(line.index[e]), sums[0]);
    Number total[N * kLanes];
    QB_UNROLL for (Index n = 0; n < N; ++n) {
      QB_UNROLL for (Index c = 1; c < kWays; ++c) sums[0][n] += sums[c][n];
      *P::at(total + n * kLanes) = sums[0][n];
    }
    add_to_doubles<W>(total, std::min(width, N * kLanes), out);
  }

  template <Index N>
  QB_INLINE static void ratio_vectors(const Line& line, const double* values, const Number* own,
                                      const Number* rows, Number least, Index width, double* out) {
    Vec sums[2][N] = {};
    Index e = 0;
    for (; e + kLanes <= line.count; e += kLanes) {
      ratio_group<N>(line.index + e, values + e, own, rows, least, sums);
    }
    if (e < line.count) {
      std::int32_t last[kLanes];
      double last_values[kLanes];
      QB_UNROLL for (Index c = 0; c < kLanes; ++c) {
        const Index place = std::min(e + c, line.count - 1);
        last[c] = line.index[place];
        last_values[c] = values[place] * static_cast<double>(place == e + c);
      }
      ratio_group<N>(last, last_values, own, rows, least, sums);
    }
    Number total[N * kLanes];
    QB_UNROLL for (Index n = 0; n < N; ++n) * P::at(total + n * kLanes) = sums[0][n] + sums[1][n];
    add_to_doubles<W>(total, width, out);
  }

  template <Index N>
  QB_INLINE static void ratio_group(const std::int32_t* index, const double* values,
                                    const Number* own, const Number* rows, Number least,
                                    Vec (*sums)[N]) {
    Vec dots[kLanes];
    Vec ratios{};
    QB_UNROLL for (Index c = 0; c < kLanes; ++c) {
      const Number* row = rows + index[c] * (N * kLanes);
      ratios[c] = static_cast<Number>(values[c]);
      dots[c] = *P::at(own) * *P::at(row);
      QB_UNROLL for (Index n = 1; n < N; ++n) {
        dots[c] += *P::at(own + n * kLanes) * *P::at(row + n * kLanes);
      }
    }
    sum_each<1>(dots);
    ratios /= dots[0] + least;
    QB_UNROLL for (Index c = 0; c < kLanes; ++c) {
      add_row<N>(ratios[c], rows + index[c] * (N * kLanes), sums[c % 2]);
    }
  }

  template <Index N>
  QB_INLINE static void add_row(Number weight, const Number* row, Vec* sums) {
    QB_UNROLL for (Index n = 0; n < N; ++n) sums[n] += weight * *P::at(row + n * kLanes);
  }
};

}  // namespace qb
