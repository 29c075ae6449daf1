#include "models/completion/pattern.h"

#include "math/float_product.h"
#include "math/svd.h"

namespace qb::completion {
namespace {

// What each line is multiplied by. A regular pattern has tied singular values, whose vectors
// rounding would decide. A slight, fixed jitter on the columns parts them.
Vector line_scales(const Cells& cells, int axis) {
  Stream jitter(SweepKey{}, 1);
  Vector scales(cells.along(axis).rows);
  for (Index i = 0; i < scales.size(); ++i) {
    scales[i] = (axis == 1 ? 1 + 2e-3 * jitter.uniform() : 1) / std::sqrt(cells.count_in(axis, i));
  }
  return scales;
}

void scale_lines(Table& table, const Vector& scales, const Runtime& runtime) {
  runtime.for_each(split_evenly(table.rows(), 8 * table.cols()), [&](Range lines) {
    for (Index i = lines.begin; i < lines.end; ++i) row_of(table, i) *= scales[i];
  });
}

void multiply_pattern(const Cells& cells, int axis, const Table& x, Table& out,
                      const Runtime& runtime) {
  if (!cells.weights(axis) && runtime.allows_floats(cells.count())) {
    multiply(cells.along(axis), nullptr, x, out, runtime);
  } else {
    multiply(cells.along(axis).with_values(cells.weights(axis)), x, out, runtime);
  }
}

// Its vectors are scaled once more, as the pattern's lines were.
Svd pattern_svd(const Cells& cells, const std::array<Vector, 2>& scales, Index count, int passes,
                const Runtime& runtime) {
  const auto along = [&](int axis) {
    return [&, axis](const Table& x, Table& out) {
      Table scaled = x;
      scale_lines(scaled, scales[1 - axis], runtime);
      multiply_pattern(cells, axis, scaled, out, runtime);
      scale_lines(out, scales[axis], runtime);
    };
  };
  Svd svd = truncated_svd({cells.along(0).rows, cells.along(1).rows, along(0), along(1)}, count,
                          passes, runtime);
  scale_lines(svd.u, scales[0], runtime);
  scale_lines(svd.v, scales[1], runtime);
  return svd;
}

// That of a column's first entry which is more than rounding. Where groups share no lines, a vector
// is 0 in all of them but one.
double leading_sign(const Table& vectors, Index l) {
  double largest = 0;
  for (Index i = 0; i < vectors.rows(); ++i) largest = std::max(largest, std::abs(vectors(i, l)));
  for (Index i = 0; i < vectors.rows(); ++i) {
    if (std::abs(vectors(i, l)) > 1e-6 * largest) return std::copysign(1.0, vectors(i, l));
  }
  return 1;
}

// Rounding may not decide the vectors' signs either, which a sampler's draws would show.
void fix_signs(Svd& svd) {
  Vector signs(svd.v.cols());
  for (Index l = 0; l < signs.size(); ++l) signs[l] = leading_sign(svd.v, l);
  for (Table* vectors : {&svd.u, &svd.v}) {
    for (Index i = 0; i < vectors->rows(); ++i) row_of(*vectors, i).array() *= signs.array();
  }
}

// The first singular value is always 1. Cells picked at random keep the rest below an edge.
bool is_structured(const Cells& cells, const std::array<Vector, 2>& scales,
                   const Runtime& runtime) {
  const double edge =
      (std::sqrt(cells.lines(0)) + std::sqrt(cells.lines(1))) / std::sqrt(cells.count());
  return pattern_svd(cells, scales, 4, 3, runtime).values[1] > 1.1 * edge;
}

}  // namespace

std::array<Table, 2> pattern_loadings(const Cells& cells, PatternUse use, int passes,
                                      const Runtime& runtime) {
  const auto count =
      static_cast<Index>(std::min(32.0, std::min(cells.lines(0), cells.lines(1)) / 4));
  std::array<Vector, 2> scales;
  for (const int axis : {0, 1}) scales[axis] = line_scales(cells, axis);
  if (use == PatternUse::never || count < 4 ||
      (use == PatternUse::if_structured && !is_structured(cells, scales, runtime))) {
    return {Table(cells.along(0).rows, 0), Table(cells.along(1).rows, 0)};
  }
  Svd svd = pattern_svd(cells, scales, count, passes, runtime);
  fix_signs(svd);
  return {std::move(svd.u), std::move(svd.v)};
}

Table line_features(const Cells& cells, int axis, const Table& other_loadings,
                    const MatrixView& supplied, const Runtime& runtime) {
  if (other_loadings.cols() == 0) return Table(supplied);
  Table directions;
  multiply_pattern(cells, axis, other_loadings, directions, runtime);
  merge(directions, runtime.over(1 - axis));
  const Index count = directions.cols();
  Table features(directions.rows(), count + 1 + supplied.cols);
  runtime.for_each(split_evenly(features.rows(), 16 * features.cols()), [&](Range lines) {
    for (Index i = lines.begin; i < lines.end; ++i) {
      row_of(directions, i).normalize();
      *std::copy_n(directions.row(i), count, features.row(i)) = std::log(cells.count_in(axis, i));
      for (Index f = 0; f < supplied.cols; ++f) features(i, count + 1 + f) = supplied(i, f);
    }
  });
  return features;
}

}  // namespace qb::completion
