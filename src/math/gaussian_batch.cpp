#include "math/gaussian_batch.h"

#include <algorithm>
#include <cmath>

#include "math/transpose.h"

namespace qb {
namespace {

// A square matrix whose entries are vectors: W matrices side by side.
template <Index W>
class LaneMatrix {
 public:
  using Vec = typename Simd<W>::Vec;

  // The lower triangle of `order` rows is what is loaded and stored.
  LaneMatrix(Index rows, Index cols, Index order = 0) : cols_(cols), storage_(1, rows * cols * W) {
    places_.reserve(packed_size(order));
    for (Index i = 0; i < order; ++i) {
      for (Index j = 0; j <= i; ++j) places_.push_back((i * cols + j) * W);
    }
  }

  QB_INLINE Vec* operator[](Index i) { return Simd<W>::at(storage_.row(0)) + i * cols_; }

  // Unpacks W table rows from `first`; spare lanes repeat the last row.
  QB_INLINE void load(const Table& table, Index first, Index last) {
    const double* source[W];
    QB_UNROLL for (int w = 0; w < W; ++w) source[w] = table.row(std::min(first + w, last));
    RowLanes<W>::load(source, places_.data(), static_cast<Index>(places_.size()), storage_.row(0));
  }

  QB_INLINE void store(Table& table, Index first, Index last) {
    double* target[W];
    QB_UNROLL for (int w = 0; w < W; ++w) target[w] = table.row(std::min(first + w, last));
    RowLanes<W>::store(storage_.row(0), places_.data(), static_cast<Index>(places_.size()), target);
  }

  // (i, target) -= sum over k in `cols` of (i, k) x[k], for each i in `rows`.
  QB_INLINE void subtract_dots(Range rows, Range cols, const Vec* x, Index target) {
    Index i = rows.begin;
    for (; i + 4 <= rows.end; i += 4) subtract_some<4>((*this)[i], cols, x, target);
    if (i + 2 <= rows.end) subtract_some<2>((*this)[i], cols, x, target);
    if (rows.size() % 2 == 1) subtract_some<1>((*this)[rows.end - 1], cols, x, target);
  }

 private:
  template <int Rows>
  QB_INLINE void subtract_some(Vec* first, Range cols, const Vec* x, Index target) {
    Vec sum[Rows];
    QB_UNROLL for (int r = 0; r < Rows; ++r) sum[r] = first[r * cols_ + target];
    for (Index k = cols.begin; k < cols.end; ++k) {
      QB_UNROLL for (int r = 0; r < Rows; ++r) sum[r] -= first[r * cols_ + k] * x[k];
    }
    QB_UNROLL for (int r = 0; r < Rows; ++r) first[r * cols_ + target] = sum[r];
  }

  Index cols_;
  Table storage_;
  std::vector<Index> places_;
};

// A draw is mixed with the previous one, if there is one.
struct Mixing {
  const Table* previous = nullptr;
  double share = 0;
};

// W ridge posteriors. Rows 0 to d - 1 of `a` hold the precision and row d the linear term, both
// divided by the weight.
template <Index W>
class RidgeLanes {
 public:
  using Vec = typename Simd<W>::Vec;

  explicit RidgeLanes(const RidgePrior& prior)
      : prior_(prior), d_(prior.dimension), a_(d_ + 1, d_ + 1, d_ + 1), work_(3, d_ + 1) {}

  QB_INLINE void solve(Table& table, Index first, Index last, const double* normals,
                       const Mixing& mixing, double& log_det) {
    a_.load(table, first, last);
    factorise();
    const Index used = std::min<Index>(W, last - first + 1);
    if (normals == nullptr) add_log_det(used, log_det);
    if (normals != nullptr) perturb(normals, used);
    back_substitute();
    if (mixing.previous) mix(mixing, first, last);
    if (normals == nullptr) invert();
    form_moments(normals == nullptr ? 1 / prior_.weight : 0);
    a_.store(table, first, last);
  }

 private:
  QB_INLINE Vec* pivots() { return work_[0]; }
  QB_INLINE Vec* inverse_pivots() { return work_[1]; }
  QB_INLINE Vec* scratch() { return work_[2]; }

  // L D L', which needs no square root. Row d comes out as D^-1 L^-1 b.
  QB_INLINE void factorise() {
    Vec* pivot = pivots();
    Vec* scaled = scratch();
    for (Index j = 0; j < d_; ++j) {
      const double ridge = prior_.precision[j] / prior_.weight;
      Vec* row = a_[j];
      a_[d_][j] += ridge * prior_.mean[j];
      for (Index k = 0; k < j; ++k) scaled[k] = row[k] * pivot[k];
      a_.subtract_dots({j, d_ + 1}, {0, j}, scaled, j);
      // The data's share of a pivot is never negative, but rounding can make it so.
      const Vec zero = {};
      pivot[j] = (row[j] > zero ? row[j] : zero) + ridge;
      const Vec inverse = 1.0 / pivot[j];
      inverse_pivots()[j] = inverse;
      for (Index i = j + 1; i <= d_; ++i) a_[i][j] *= inverse;
    }
  }

  QB_INLINE void add_log_det(Index used, double& log_det) {
    // A logarithm for each product of a few pivots: fast, yet far from overflow.
    for (Index j = 0; j < d_; j += 4) {
      Vec product = pivots()[j] * prior_.weight;
      for (Index k = j + 1; k < std::min(j + 4, d_); ++k) product *= pivots()[k] * prior_.weight;
      for (Index w = 0; w < used; ++w) log_det += std::log(product[w]);
    }
  }

  QB_INLINE void perturb(const double* normals, Index used) {
    for (Index j = 0; j < d_; ++j) {
      const Vec variance = inverse_pivots()[j] / prior_.weight;
      Vec noise = {};
      QB_UNROLL for (int w = 0; w < W; ++w) {
        noise[w] = normals[std::min<Index>(w, used - 1) * d_ + j] * std::sqrt(variance[w]);
      }
      a_[d_][j] += noise;
    }
  }

  QB_INLINE void back_substitute() {
    Vec* x = a_[d_];
    for (Index i = d_ - 1; i > 0; --i) {
      const Vec* row = a_[i];
      const Vec solved = x[i];
      for (Index k = 0; k < i; ++k) x[k] -= row[k] * solved;
    }
  }

  QB_INLINE void mix(const Mixing& mixing, Index first, Index last) {
    const double* source[W];
    QB_UNROLL for (int w = 0; w < W; ++w) {
      source[w] = mixing.previous->row(std::min(first + w, last));
    }
    for (Index j = 0; j < d_; ++j) {
      Vec before = {};
      QB_UNROLL for (int w = 0; w < W; ++w) before[w] = source[w][j];
      a_[d_][j] += (before - a_[d_][j]) * mixing.share;
    }
  }

  // Takahashi's recursion: the inverse grows from the last corner, over the columns of L.
  QB_INLINE void invert() {
    Vec* column = scratch();
    for (Index j = d_ - 1; j >= 0; --j) {
      const Range done{j + 1, d_};
      for (Index i = done.begin; i < done.end; ++i) {
        column[i] = a_[i][j];
        a_[i][j] = Vec{};
      }
      a_.subtract_dots(done, done, column, j);
      Vec diagonal = inverse_pivots()[j];
      for (Index i = done.begin; i < done.end; ++i) {
        a_[j][i] = a_[i][j];
        diagonal -= a_[i][j] * column[i];
      }
      a_[j][j] = diagonal;
    }
  }

  QB_INLINE void form_moments(double covariance_scale) {
    Vec* x = a_[d_];
    for (Index i = 0; i < d_; ++i) {
      Vec* row = a_[i];
      const Vec xi = x[i];
      for (Index j = 0; j <= i; ++j) row[j] = row[j] * covariance_scale + xi * x[j];
    }
    x[d_] = Vec{} + 1.0;
  }

  RidgePrior prior_;
  Index d_;
  LaneMatrix<W> a_;
  LaneMatrix<W> work_;
};

struct SolveRidges {
  template <Index W>
  QB_INLINE static double run(Table* table, Range rows, const RidgePrior& prior,
                              const double* normals, const Mixing& mixing) {
    RidgeLanes<W> lanes(prior);
    double log_det = 0;
    for (Index i = rows.begin; i < rows.end; i += W) {
      const double* own = normals ? normals + (i - rows.begin) * prior.dimension : nullptr;
      lanes.solve(*table, i, rows.end - 1, own, mixing, log_det);
    }
    return log_det;
  }
};

struct TransformPacked {
  // out[r] = sum over k of map(first + r, k) x[k], for as many r as remain below `end`.
  template <Index W>
  QB_INLINE static void apply(const Table& map, Index end, const typename Simd<W>::Vec* x,
                              typename Simd<W>::Vec* out, Index out_step) {
    using Vec = typename Simd<W>::Vec;
    constexpr int kRows = 8;
    for (Index first = 0; first < end; first += kRows) {
      Vec sum[kRows] = {};
      for (Index k = 0; k < map.rows(); ++k) {
        const double* weights = map.row(k) + first;
        QB_UNROLL for (int r = 0; r < kRows; ++r) sum[r] += x[k] * weights[r];
      }
      QB_UNROLL for (int r = 0; r < kRows; ++r) out[(first + r) * out_step] = sum[r];
    }
  }

  // `map` is transposed, and padded with zeros to a multiple of eight columns.
  template <Index W>
  QB_INLINE static void run(const Table& from, Range rows, const Table& map, Index order,
                            Table* to) {
    const Index old_order = map.rows();
    LaneMatrix<W> source(old_order, old_order, old_order);
    LaneMatrix<W> half(map.cols(), old_order);
    LaneMatrix<W> result(order, map.cols(), order);
    for (Index first = rows.begin; first < rows.end; first += W) {
      source.load(from, first, rows.end - 1);
      for (Index i = 0; i < old_order; ++i) {
        for (Index j = i + 1; j < old_order; ++j) source[i][j] = source[j][i];
        apply<W>(map, order, source[i], half[0] + i, old_order);
      }
      for (Index i = 0; i < order; ++i) apply<W>(map, i + 1, half[i], result[i], 1);
      result.store(*to, first, rows.end - 1);
    }
  }
};

}  // namespace

double solve_ridges(Table& table, Range rows, const RidgePrior& prior, const double* normals,
                    Isa isa) {
  return dispatch_widest<SolveRidges>(isa, &table, rows, prior, normals, Mixing{});
}

void relax_ridges(Table& table, Range rows, const RidgePrior& prior, double* normals,
                  const Table& previous, double correlation, Isa isa) {
  // Mixing multiplies the noise by 1 - correlation, and its variance must be 1 - correlation^2.
  const double widening = std::sqrt((1 + correlation) / (1 - correlation));
  for (Index k = 0; k < rows.size() * prior.dimension; ++k) normals[k] *= widening;
  dispatch_widest<SolveRidges>(isa, &table, rows, prior, static_cast<const double*>(normals),
                               Mixing{&previous, correlation});
}

void transform_packed(Table& table, const Matrix& map, const Runtime& runtime) {
  const Index order = map.rows();
  Table padded(map.cols(), (order + 7) / 8 * 8);
  for (Index i = 0; i < order; ++i) {
    for (Index k = 0; k < map.cols(); ++k) padded(k, i) = map(i, k);
  }
  const bool in_place = order == map.cols();
  Table resized(in_place ? 0 : table.rows(), packed_size(order));
  runtime.for_each(split_evenly(table.rows(), order * map.size(), 8 * kMaxLanes), [&](Range rows) {
    dispatch_widest<TransformPacked>(runtime.isa(), table, rows, padded, order,
                                     in_place ? &table : &resized);
  });
  if (!in_place) table = std::move(resized);
}

}  // namespace qb
