#include "models/completion/predictors.h"

#include "math/sparse_lines.h"
#include "models/completion/cheap.h"

namespace qb::completion {
namespace {

// A row's (u, r, 1) meets a column's (v, c, 1): the offset meets the unit, and without offsets the
// unit meets nothing. Each of these lays out a row to meet a column in a dot product.
struct Layout {
  Index dimension;
  bool offsets;
  bool squared;  // packed second moments, not means

  Index partner(Index a) const { return offsets && a >= dimension - 1 ? 2 * dimension - 1 - a : a; }

  template <class Number>
  void lay_out(const double* row, Number* out) const {
    for (Index a = 0; a < (offsets ? dimension + 1 : dimension); ++a) {
      if (!squared) out[a] = static_cast<Number>(row[partner(a)]);
      for (Index b = 0; squared && b <= a; ++b) {
        out[packed_size(a) + b] =
            static_cast<Number>((a == b ? 1 : 2) * row[packed_at(partner(a), partner(b))]);
      }
    }
  }
};

template <class Number>
struct CellDots {
  template <Index W>
  QB_INLINE static void run(const SparseView& cells, Range rows, const Table& own,
                            const Gathered<Number>& other, const Layout& layout, double* out) {
    std::vector<Number> laid(other.stride());
    Buffer<double> dots;
    for (Index i = rows.begin; i < rows.end; ++i) {
      layout.lay_out(own.row(i), laid.data());
      const Line line{cells.index + cells.start[i], cells.entries_in(i)};
      dots.resize(line.count + kDotOverrun);
      LineKernels<W, Number>::dots(line, laid.data(), {other.row(0), other.stride()}, dots.data());
      std::copy_n(dots.data(), line.count, out + cells.start[i]);
    }
  }
};

template <class Number>
void dot_cells(const SparseView& cells, const Table& rows, const Table& columns,
               const Layout& layout, double* out, const Runtime& runtime) {
  Gathered<Number> gathered;
  gathered.reshape({0, columns.rows()}, columns.cols(), kVectorBytes);
  gathered.fill(columns, nullptr, runtime);
  runtime.for_each(split_rows(cells, rows.cols() / 2 + 8, 4 * rows.cols()), [&](Range lines) {
    dispatch<CellDots<Number>>(runtime.isa(), cells, lines, rows, gathered, layout, out);
  });
}

// The squares of what meets each entry of the other side's z, given the `pairs` of their (z, 1).
Table squared_regressors(const Side& side, const Matrix& pairs, const Runtime& runtime) {
  Table squares = times(side.own_means(), pairs.leftCols(pairs.cols() - 1), runtime);
  for (Index i = 0; i < squares.rows(); ++i) row_of(squares, i) = row_of(squares, i).cwiseAbs2();
  return squares;
}

// Each side's variances meet the other's squared means, and they meet each other.
void diagonal_variances(const SparseView& cells, const Side& rows, const Side& columns,
                        bool offsets, double* out, const Runtime& runtime) {
  const Matrix pairs = product(
      product(rows.pending().transpose(), pairing(rows.dimension(), offsets)), columns.pending());
  const Matrix crossed = pairs.topLeftCorner(pairs.rows() - 1, pairs.cols() - 1).cwiseAbs2();
  Table seen = squared_regressors(columns, pairs.transpose(), runtime);
  seen += times(columns.own_variances(), crossed.transpose(), runtime);
  const Table left = side_by_side(rows.own_variances(), squared_regressors(rows, pairs, runtime));
  dot_cells<float>(cells, left, side_by_side(seen, columns.own_variances()),
                   {left.cols(), false, false}, out, runtime);
}

}  // namespace

Terms Predictors::terms(Range rows, const Vector& nuisance) const {
  const Range run = entries(rows);
  Terms out(run.size(), nuisance);
  std::copy_n(cells.value + run.begin, run.size(), out.response());
  std::copy_n(mean.data() + run.begin, run.size(), out.mean());
  std::copy_n(variance.data() + run.begin, run.size(), out.variance());
  if (weights) std::copy_n(weights + run.begin, run.size(), out.weight());
  return out;
}

Predictors predictors(const Cells& cells, Side& rows, Side& columns, const Predicting& how,
                      const Runtime& runtime) {
  const SparseView along = cells.along(0);
  Predictors out{along, cells.weights(0), Buffer<double>(along.entries()),
                 Buffer<double>(along.entries(), 0)};
  const auto dots = how.floats ? dot_cells<float> : dot_cells<double>;
  const bool diagonal = rows.is_diagonal() && columns.is_diagonal() && rows.dimension() > 0;
  if (how.variances && diagonal) {
    diagonal_variances(along, rows, columns, how.offsets, out.variance.data(), runtime);
  } else if (how.variances) {
    dots(along, rows.moments(runtime), columns.moments(runtime),
         {rows.dimension(), how.offsets, true}, out.variance.data(), runtime);
  }
  dots(along, rows.means(runtime), columns.means(runtime), {rows.dimension(), how.offsets, false},
       out.mean.data(), runtime);
  for (Index e = 0; how.variances && !diagonal && e < along.entries(); ++e) {
    out.variance[e] = std::max(out.variance[e] - out.mean[e] * out.mean[e], 0.0);
  }
  return out;
}

}  // namespace qb::completion
