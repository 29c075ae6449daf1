#include "models/completion/projection.h"

#include "models/completion/accumulate.h"
#include "models/completion/line_noise.h"
#include "models/completion/output.h"

namespace qb::completion {
namespace {

// A row's block and its sites settle in turn, from a row of zeros.
Table settle_sites(const SparseView& cells, Side& columns, const BlockPrior& prior, Summing summing,
                   const Projection& projection, const Runtime& runtime) {
  constexpr int kPasses = 30;
  Side rows(cells.rows, columns.dimension());
  const Vector even;
  for (int pass = 0; pass < kPasses && projection.response; ++pass) {
    const Sites sites = projection.response->sites(
        cells, predictors(cells, rows, columns, summing.offsets, runtime), runtime);
    summing.cell_weights = sites.weights.data();
    Table& sums = rows.begin_update();
    accumulate(cells.with_values(sites.values.data()), columns, even, summing, sums, runtime);
    update(sums, prior,
           {summing.lines, projection.alpha * sites.precision, even, even, Take::moments(), 0},
           runtime);
  }
  return rows.moments(runtime);
}

}  // namespace

void project(const Cells& cells, const Projection& projection, const FactorSide<double>& out,
             double* row_weights, const Runtime& runtime) {
  const Factors& parent = projection.parent;
  const SparseView by_row = cells.along(0);
  const Index terms = projection.features.cols();
  LineNoise noise(cells, 0,
                  projection.noise_shape > 0 ? LineNoise::Kind::free : LineNoise::Kind::even,
                  runtime);
  const Summing summing{{0, by_row.rows}, {0, by_row.cols}, out.offsets != nullptr, false};
  for (Index draw = 0; draw < parent.draws; ++draw) {
    Side columns = read_side(parent, 1, draw);
    const Index d = columns.dimension();
    const Eigen::Map<const Matrix> law(projection.laws + draw * (terms + 1) * d, terms + 1, d);
    const BlockPrior prior{Vector::Zero(d), law.row(terms),
                           times(projection.features, law.topRows(terms), runtime)};
    Table sums;
    accumulate(by_row, columns, projection.column_weights, summing, sums, runtime);
    const SweepKey key{projection.seed, 0, static_cast<std::uint64_t>(draw)};
    const Take take = (out.covariance ? Take::moments() : Take::draw(key)).within(1);
    Table moments;
    // A row's block and its weight settle in turn: within a fit, or along the draws.
    for (int pass = 0; pass < (noise.uneven() && out.covariance ? 5 : 1); ++pass) {
      moments = sums;
      const Updated updated = update(
          moments, prior,
          {summing.lines, projection.weights[draw], noise.weights(), projection.pulls, take, 0},
          runtime);
      if (!noise.uneven()) break;
      noise.update_weights(projection.alpha, projection.weights[draw] * updated.errors,
                           projection.noise_shape, take);
    }
    if (projection.response)
      moments = settle_sites(by_row, columns, prior, summing, projection, runtime);
    write_rows(moments, {0, by_row.rows}, parent.rank, draw, parent.draws, out);
    add_weights(noise, by_row.rows, parent.draws, row_weights);
  }
}

}  // namespace qb::completion
