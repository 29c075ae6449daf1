#include "models/sparse/columns.h"

#include <array>

namespace qb::sparse {
namespace {

struct ColumnPair {
  std::array<const double*, 2> values;
  std::array<double, 2> centres;
};

// Two columns against up to four vectors at a time, so that each load serves several products.
struct PairProducts {
  template <Index W, int Count>
  QB_INLINE static void take(const ColumnPair& pair, const Table& vectors, Index first, Index place,
                             Table* out) {
    using S = Simd<W>;
    typename S::Vec sums[2][Count] = {};
    const double* rows = vectors.row(first);
    const Index stride = vectors.stride();
    Index i = 0;
    for (; i + W <= vectors.cols(); i += W) {
      QB_UNROLL for (int c = 0; c < 2; ++c) {
        const typename S::Vec x = *S::at(pair.values[c] + i) - pair.centres[c];
        QB_UNROLL for (int k = 0; k < Count; ++k) sums[c][k] += x * *S::at(rows + k * stride + i);
      }
    }
    QB_UNROLL for (int c = 0; c < 2; ++c) {
      QB_UNROLL for (int k = 0; k < Count; ++k) {
        double total = S::sum(&sums[c][k]);
        for (Index rest = i; rest < vectors.cols(); ++rest) {
          total += (pair.values[c][rest] - pair.centres[c]) * rows[k * stride + rest];
        }
        (*out)(first + k, place + c) = total;
      }
    }
  }

  template <Index W>
  QB_INLINE static void run(const ColumnPair& pair, const Table& vectors, Index place, Table* out) {
    Index k = 0;
    for (; k + 4 <= vectors.rows(); k += 4) take<W, 4>(pair, vectors, k, place, out);
    for (; k + 2 <= vectors.rows(); k += 2) take<W, 2>(pair, vectors, k, place, out);
    if (k < vectors.rows()) take<W, 1>(pair, vectors, k, place, out);
  }
};

}  // namespace

Matrix Columns::moments(const Runtime& runtime) const {
  Matrix found(count(), 2);
  const auto n = static_cast<double>(rows());
  runtime.for_each(split_evenly(count(), dense_.data ? 4 * rows() : 400), [&](Range block) {
    for (Index j = block.begin; j < block.end; ++j) {
      const Eigen::Map<const Eigen::ArrayXd> values(
          dense_.data ? dense_.data + j * rows() : stored_.value + stored_.start[j],
          dense_.data ? rows() : stored_.entries_in(j));
      const double mean = values.sum() / n;
      const double zeros = n - static_cast<double>(values.size());
      found(j, 0) = mean;
      found(j, 1) = std::sqrt(((values - mean).square().sum() + zeros * mean * mean) / n);
    }
  });
  return found;
}

void Columns::standardise(const Vector& centres, const Vector& scales) {
  centres_ = centres;
  factors_ = scales.unaryExpr([](double scale) { return scale > 0 ? 1 / scale : 0; });
}

void Columns::read(Index column, double* out) const {
  const double centre = centres_[column];
  const double factor = factors_[column];
  if (dense_.data) {
    Eigen::Map<Eigen::ArrayXd>(out, rows()) =
        (Eigen::Map<const Eigen::ArrayXd>(dense_.data + column * rows(), rows()) - centre) * factor;
    return;
  }
  std::fill_n(out, rows(), -centre * factor);
  for (Index e = stored_.start[column]; e < stored_.start[column + 1]; ++e) {
    out[stored_.index[e]] += stored_.value[e] * factor;
  }
}

Table Columns::read(const std::vector<Index>& columns) const {
  Table values(static_cast<Index>(columns.size()), rows());
  for (Index k = 0; k < values.rows(); ++k) read(columns[k], values.row(k));
  return values;
}

double Columns::at(Index row, Index column) const {
  if (dense_.data) return (dense_(row, column) - centres_[column]) * factors_[column];
  const Range found = stored_.entries_within(column, {row, row + 1});
  return ((found.size() > 0 ? stored_.value[found.begin] : 0) - centres_[column]) *
         factors_[column];
}

Vector Columns::times(const std::vector<Index>& columns, const Vector& coefficients) const {
  Vector sum = Vector::Zero(rows());
  Vector values(rows());
  for (Index k = 0; k < coefficients.size(); ++k) {
    read(columns[k], values.data());
    sum += coefficients[k] * values;
  }
  return sum;
}

void Columns::cross(const Table& centred, const std::vector<Index>& columns, Range places,
                    Table& out, Isa isa) const {
  for (Index place = places.begin; dense_.data && place < places.end; place += 2) {
    const Index a = columns[place];
    const Index b = columns[place + 1];
    const ColumnPair pair{{dense_.data + a * rows(), dense_.data + b * rows()},
                          {centres_[a], centres_[b]}};
    dispatch<PairProducts>(isa, pair, centred, place, &out);
  }
  for (Index k = 0; k < centred.rows(); ++k) {
    for (Index place = places.begin; place < places.end; ++place) {
      const Index j = columns[place];
      if (!dense_.data) {
        out(k, place) = 0;
        for (Index e = stored_.start[j]; e < stored_.start[j + 1]; ++e) {
          out(k, place) += stored_.value[e] * centred(k, stored_.index[e]);
        }
      }
      out(k, place) *= factors_[j];
    }
  }
}

}  // namespace qb::sparse
