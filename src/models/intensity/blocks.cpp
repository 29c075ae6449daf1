#include "models/intensity/blocks.h"

namespace qb::intensity {
namespace {

// The lower triangle of the sum over a line's cells of (w y / M^2) x x', x being the other side's.
struct SumCurvature {
  template <Index W>
  QB_INLINE static void run(const Model& model, int axis, Index i, Table* out) {
    using Kernels = LineKernels<W, double>;
    constexpr Index kRun = 64;
    const SparseView cells = model.data().visited.along(axis);
    const Rows<double> other = model.side(1 - axis).view().mean->rows<double>();
    const double* own = model.side(axis).view().mean->table().row(i);
    const Scene scene = model.scene({});
    double curvatures[kRun + kDotOverrun];
    for (Index first = cells.start[i]; first < cells.start[i + 1]; first += kRun) {
      const Line run{cells.index + first, std::min<Index>(kRun, cells.start[i + 1] - first)};
      Kernels::dots(run, own, other, curvatures);
      for (Index e = 0; e < run.count; ++e) {
        const double mean = curvatures[e] + Noise::kLeastMean;
        curvatures[e] = cells.value[first + e] *
                        scene.noise.weight(mean * scene.factor(axis, i, run.index[e])) /
                        (mean * mean);
      }
      for (Index k = 0; k < model.rank(); k += kMaxLanes) {
        Index l = 0;
        for (; l + W < k + kMaxLanes; l += 2 * W) add_tile<W, 2>(run, curvatures, other, k, l, out);
        if (l < k + kMaxLanes) add_tile<W, 1>(run, curvatures, other, k, l, out);
      }
    }
  }

  // The kMaxLanes rows from k on, and the N vectors of columns from l on.
  template <Index W, Index N>
  QB_INLINE static void add_tile(const Line& run, const double* curvatures,
                                 const Rows<double>& other, Index k, Index l, Table* out) {
    using S = Simd<W>;
    typename S::Vec sums[kMaxLanes][N] = {};
    for (Index e = 0; e < run.count; ++e) {
      const double* row = other.row(run.index[e]);
      QB_UNROLL for (Index n = 0; n < N; ++n) {
        const typename S::Vec scaled = curvatures[e] * *S::at(row + l + n * W);
        QB_UNROLL for (Index r = 0; r < kMaxLanes; ++r) sums[r][n] += row[k + r] * scaled;
      }
    }
    QB_UNROLL for (Index r = 0; r < kMaxLanes; ++r) {
      if (k + r >= out->rows()) break;
      QB_UNROLL for (Index n = 0; n < N; ++n) * S::at(out->row(k + r) + l + n * W) += sums[r][n];
    }
  }
};

Table line_curvature(const Model& model, int axis, Index i) {
  Table sums(model.rank(), model.rank());
  dispatch<SumCurvature>(model.runtime().isa(), model, axis, i, &sums);
  return sums;
}

Matrix line_precision(const Model& model, int axis, Index i, const MatrixView& sums) {
  const Side& side = model.side(axis);
  const MatrixView means = side.means();
  Matrix precision(model.rank(), model.rank());
  for (Index k = 0; k < model.rank(); ++k) {
    for (Index l = 0; l <= k; ++l) {
      precision(k, l) = precision(l, k) = model.alpha() * sums(k, l) * means(i, k) * means(i, l);
    }
    precision(k, k) += side.prior_shape(k);
  }
  return precision;
}

// Adds up `use(line, its precision)` over the lines, on any thread.
double sum_precisions(const Model& model, int axis,
                      const std::function<double(Index, const Matrix&)>& use) {
  const Runtime& runtime = model.runtime();
  const Index rank = model.rank();
  const Index square = (rank + 4) * (rank + 4);
  const auto sum_lines = [&](const Blocks& blocks, const auto& precision) {
    return runtime.sum(blocks, 0.0, [&](Range lines) {
      double part = 0;
      for (Index i = lines.begin; i < lines.end; ++i) part += use(i, precision(i));
      return part;
    });
  };
  if (axis == 0 || !runtime.merges()) {
    const Blocks blocks =
        split_rows(model.data().visited.along(axis), square, square * (rank + 20));
    return runtime.merged(sum_lines(blocks, [&](Index i) {
      return line_precision(model, axis, i, line_curvature(model, axis, i).view());
    }));
  }
  // The columns' curvatures are merged a few megabytes at a time.
  double total = 0;
  for (const Range batch : split_evenly(model.side(axis).size(), square / 4)) {
    const Blocks blocks = split_evenly(batch, square * (rank + 20));
    Table sums(batch.size() * rank, rank);
    runtime.for_each(blocks, [&](Range lines) {
      for (Index i = lines.begin; i < lines.end; ++i) {
        std::copy_n(line_curvature(model, axis, i).row(0), rank * sums.stride(),
                    sums.row((i - batch.begin) * rank));
      }
    });
    merge(sums, runtime);
    total += sum_lines(blocks, [&](Index i) {
      const Index first = (i - batch.begin) * rank;
      return line_precision(model, axis, i, sums.view().row_range({first, first + rank}));
    });
  }
  return total;
}

}  // namespace

double overstatement(const Model& model) {
  double total = 0;
  for (const int axis : {0, 1}) {
    const Index learnt = model.rank() - model.side(axis).known();
    if (learnt == 0) continue;
    total += sum_precisions(model, axis, [&](Index /*line*/, const Matrix& precision) {
      return precision.rowwise().sum().tail(learnt).array().log().sum() -
             log_determinant(precision.bottomRightCorner(learnt, learnt));
    });
  }
  return total / 2;
}

Matrix likelihood_precision(const Model& model, int axis, Index i) {
  const Table sums = line_curvature(model, axis, i);
  return Matrix::NullaryExpr(model.rank(), model.rank(), [&](Index k, Index l) {
    return model.alpha() * sums(std::max(k, l), std::min(k, l));
  });
}

Table relative_variances(const Model& model, int axis) {
  Table variances(model.side(axis).size(), model.rank());
  const Index learnt = model.rank() - model.side(axis).known();
  if (learnt == 0) return variances;
  sum_precisions(model, axis, [&](Index i, const Matrix& precision) {
    row_of(variances, i).tail(learnt) =
        inverse_diagonal(precision.bottomRightCorner(learnt, learnt));
    return 0.0;
  });
  return variances;
}

}  // namespace qb::intensity
