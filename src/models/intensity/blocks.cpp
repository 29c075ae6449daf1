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
    double curvatures[kRun + kDotOverrun];
    double weights[kRun];
    for (Index first = cells.start[i]; first < cells.start[i + 1]; first += kRun) {
      const Line run{cells.index + first, std::min<Index>(kRun, cells.start[i + 1] - first)};
      Kernels::dots(run, own, other, curvatures);
      for (Index e = 0; e < run.count; ++e) {
        const double mean = curvatures[e] + Noise::kLeastMean;
        curvatures[e] = cells.value[first + e] * model.noise().weight(mean) / (mean * mean);
      }
      for (Index k = 0; k < model.rank(); ++k) {
        for (Index e = 0; e < run.count; ++e)
          weights[e] = curvatures[e] * other.row(run.index[e])[k];
        Kernels::add_rows(run, weights, other, (k / W + 1) * W, out->row(k));
      }
    }
  }
};

Matrix line_precision(const Model& model, int axis, Index i) {
  const Side& side = model.side(axis);
  Table sums(model.rank(), model.rank());
  dispatch<SumCurvature>(model.runtime().isa(), model, axis, i, &sums);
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

Blocks precision_blocks(const Model& model, int axis) {
  const Index square = (model.rank() + 4) * (model.rank() + 4);
  return split_rows(model.data().visited.along(axis), square, square * (model.rank() + 20));
}

}  // namespace

double overstatement(const Model& model) {
  double total = 0;
  for (const int axis : {0, 1}) {
    const Index learnt = model.rank() - model.side(axis).known();
    if (learnt == 0) continue;
    total += model.runtime().sum(precision_blocks(model, axis), 0.0, [&](Range lines) {
      double part = 0;
      for (Index i = lines.begin; i < lines.end; ++i) {
        const Matrix precision = line_precision(model, axis, i);
        part += precision.rowwise().sum().tail(learnt).array().log().sum() -
                log_determinant(precision.bottomRightCorner(learnt, learnt));
      }
      return part / 2;
    });
  }
  return total;
}

Table relative_variances(const Model& model, int axis) {
  Table variances(model.side(axis).size(), model.rank());
  const Index learnt = model.rank() - model.side(axis).known();
  if (learnt == 0) return variances;
  model.runtime().for_each(precision_blocks(model, axis), [&](Range lines) {
    for (Index i = lines.begin; i < lines.end; ++i) {
      const InverseRoot inverse =
          inverse_root(line_precision(model, axis, i).bottomRightCorner(learnt, learnt));
      if (inverse.exists())
        row_of(variances, i).tail(learnt) = inverse.root.rowwise().squaredNorm();
    }
  });
  return variances;
}

}  // namespace qb::intensity
