#include "models/completion/output.h"

#include <algorithm>

namespace qb::completion {
namespace {

void write_block(const double* block, Index place, Index rank, const FactorSide<double>& out) {
  std::copy_n(block, rank, out.factors + place * rank);
  if (out.offsets) out.offsets[place] = block[rank];
}

void write_prior_moments(const Model& model, int axis, const FactorSide<double>& out) {
  const Index row = model.side(axis).size();
  const Index d = model.dimension();
  const BlockPrior prior = model.block_prior(axis);
  write_block(prior.mean.data(), row, model.rank(), out);
  double* covariance = out.covariance + row * packed_size(d);
  std::fill_n(covariance, packed_size(d), 0.0);
  for (Index l = 0; l < d; ++l) covariance[packed_at(l, l)] = 1 / prior.precision[l];
  if (out.offsets) covariance[packed_size(d) - 1] += model.offset_law(axis).level_uncertainty;
}

// Draws come in mirrored pairs, so that their average is the prior's mean and not noise round it.
Vector draw_from_prior(const Model& model, int axis, Index slot, std::uint64_t seed) {
  BlockPrior prior = model.block_prior(axis);
  Stream stream({seed, 0, 0}, axis, slot / 2);
  const double sign = slot % 2 == 0 ? 1 : -1;
  for (Index l = 0; l < model.dimension(); ++l) {
    prior.mean[l] += sign * stream.normal() / std::sqrt(prior.precision[l]);
  }
  return prior.mean;
}

}  // namespace

void write_moments(Model& model, const FactorArrays<double>& out) {
  const Index d = model.dimension();
  for (const int axis : {0, 1}) {
    const Table& moments = model.side(axis).moments(model.runtime());
    model.runtime().for_each(split_evenly(moments.rows(), 8 * moments.cols()), [&](Range rows) {
      for (Index i = rows.begin; i < rows.end; ++i) {
        const double* mean = moments.row(i) + packed_size(d);
        write_block(mean, i, model.rank(), out.sides[axis]);
        double* covariance = out.sides[axis].covariance + i * packed_size(d);
        for (Index a = 0, k = 0; a < d; ++a) {
          for (Index b = 0; b <= a; ++b, ++k) covariance[k] = moments(i, k) - mean[a] * mean[b];
        }
      }
    });
    write_prior_moments(model, axis, out.sides[axis]);
  }
}

void write_draw(Model& model, Index slot, std::uint64_t seed, const FactorArrays<double>& out) {
  for (const int axis : {0, 1}) {
    const Table draws = model.side(axis).means(model.runtime());
    for (Index i = 0; i < draws.rows(); ++i) {
      write_block(draws.row(i), i * out.draws + slot, out.rank, out.sides[axis]);
    }
    write_block(draw_from_prior(model, axis, slot, seed).data(), draws.rows() * out.draws + slot,
                out.rank, out.sides[axis]);
  }
}

}  // namespace qb::completion
