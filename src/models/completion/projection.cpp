#include "models/completion/projection.h"

#include "models/completion/line_noise.h"
#include "models/completion/output.h"

namespace qb::completion {
namespace {

Side column_side(const Factors& parent, Index draw) {
  const FactorSide<const double>& columns = parent.sides[1];
  const Index d = parent.rank + (columns.offsets ? 1 : 0);
  Side side(columns.size, d);
  Table& moments = side.begin_update();
  for (Index j = 0; j < columns.size; ++j) {
    const Index place = j * parent.draws + draw;
    double* mean = moments.row(j) + packed_size(d);
    std::copy_n(columns.factors + place * parent.rank, parent.rank, mean);
    if (columns.offsets) mean[parent.rank] = columns.offsets[place];
    for (Index a = 0, k = 0; a < d && columns.covariance; ++a) {
      for (Index b = 0; b <= a; ++b, ++k) {
        moments(j, k) = columns.covariance[j * packed_size(d) + k] + mean[a] * mean[b];
      }
    }
  }
  side.finish_update(side.total(), columns.covariance == nullptr);
  return side;
}

}  // namespace

void project(const Cells& cells, const Projection& projection, const FactorSide<double>& out,
             double* row_weights, const Runtime& runtime) {
  const Factors& parent = projection.parent;
  const SparseView by_row = cells.along(0);
  const Index terms = projection.features.cols();
  LineNoise noise(projection.noise_shape > 0 ? by_row.rows : 0, false);
  for (Index draw = 0; draw < parent.draws; ++draw) {
    Side columns = column_side(parent, draw);
    const Index d = columns.dimension();
    const Eigen::Map<const Matrix> law(projection.laws + draw * (terms + 1) * d, terms + 1, d);
    const BlockPrior prior{Vector::Zero(d), law.row(terms),
                           times(projection.features, law.topRows(terms), runtime)};
    Table sums;
    accumulate(by_row, columns, projection.column_weights, out.offsets != nullptr, sums, runtime);
    const SweepKey key{projection.seed, 0, static_cast<std::uint64_t>(draw)};
    Stream stream(key, 1);
    Table moments;
    // A row's block and its weight settle in turn: within a fit, or along the draws.
    for (int pass = 0; pass < (noise.uneven() && out.covariance ? 5 : 1); ++pass) {
      moments = sums;
      const Updated updated = update(moments, prior, projection.weights[draw], noise.weights(),
                                     out.covariance ? nullptr : &key, 0, runtime);
      if (!noise.uneven()) break;
      noise.update_weights(by_row, projection.alpha, projection.weights[draw] * updated.errors,
                           projection.noise_shape, out.covariance ? nullptr : &stream);
    }
    write_rows(moments, {0, by_row.rows}, parent.rank, draw, parent.draws, out);
    add_weights(noise, by_row.rows, parent.draws, row_weights);
  }
}

}  // namespace qb::completion
