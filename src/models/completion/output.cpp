#include "models/completion/output.h"

#include <algorithm>

namespace qb::completion {
namespace {

void write_block(const double* block, Index place, Index rank, const FactorSide<double>& out) {
  std::copy_n(block, rank, out.factors + place * rank);
  if (out.offsets) out.offsets[place] = block[rank];
}

void write_prior_moments(const Factorisation& factors, int axis, const FactorSide<double>& out) {
  const Index row = factors.mode(axis).side.size();
  const Index d = factors.dimension();
  const BlockPrior prior = factors.block_prior(axis);
  write_block(prior.mean.data(), row, factors.rank(), out);
  double* covariance = out.covariance + row * packed_size(d);
  std::fill_n(covariance, packed_size(d), 0.0);
  for (Index l = 0; l < d; ++l) covariance[packed_at(l, l)] = 1 / prior.precision[l];
  if (out.offsets) covariance[packed_size(d) - 1] += factors.mode(axis).offsets.level_uncertainty;
}

// Draws come in mirrored pairs, so that their average is the prior's mean and not noise round it.
Vector draw_from_prior(const Factorisation& factors, int axis, Index slot, const Take& take) {
  BlockPrior prior = factors.block_prior(axis);
  const Take pair = take.within(axis, slot / 2);
  const double sign = slot % 2 == 0 ? 1 : -1;
  for (Index l = 0; l < factors.dimension(); ++l) {
    prior.mean[l] += sign * pair.normal() / std::sqrt(prior.precision[l]);
  }
  return prior.mean;
}

void write_row_law(const Factorisation& factors, const Take& take, double* out) {
  const BlockPrior prior = factors.block_prior(0);
  const Covariates& covariates = factors.mode(0).covariates;
  Eigen::Map<Matrix> law(out, covariates.count() + 2, factors.dimension());
  law.topRows(covariates.count() + 1) =
      covariates.as_given(covariates.coefficients(prior.precision, take));
  law.row(covariates.count()) += prior.mean;
  law.row(covariates.count() + 1) = prior.precision;
}

void write_deviations(const Deviations& lines, Index slot, Index draws, double* out) {
  const Index d = lines.mean().size();
  const Index count = lines.values().rows();
  for (Index i = 0; i <= count; ++i) {
    std::copy_n(i < count ? lines.values().row(i) : lines.mean().data(), d,
                out + (i * draws + slot) * d);
  }
}

void write_sittings(const Sittings& sittings, Index slot, Index draws,
                    const ObservationOutput& out) {
  double* variance = out.variances + slot * static_cast<Index>(sittings.levels().size());
  double* window = out.windows;
  for (const Sittings::Level& level : sittings.levels()) {
    // Chains that go on replace their draws.
    if (slot == 0) std::fill_n(window, 2 * level.mean.size(), 0.0);
    *variance++ = 1 / level.law.precision();
    for (Index w = 0; w < level.mean.size(); ++w) {
      *window++ += level.mean[w] / static_cast<double>(draws);
      *window++ += (level.mean[w] * level.mean[w] + level.variance[w]) / static_cast<double>(draws);
    }
  }
}

}  // namespace

void write(const Response& response, Index slot, Index draws, const ObservationOutput& out) {
  const Vector parameters = response.parameters();
  std::copy_n(parameters.data(), parameters.size(), out.parameters + slot * parameters.size());
  for (int axis = 0; axis < 2 && response.thresholds; ++axis) {
    write_deviations(response.thresholds->lines(axis), slot, draws, out.lines[axis]);
  }
}

void write(const Observations& observations, Index slot, Index draws,
           const ObservationOutput& out) {
  if (const auto& sittings = observations.sittings()) write_sittings(*sittings, slot, draws, out);
  if (const auto& response = observations.response()) write(*response, slot, draws, out);
}

Side read_side(const Factors& factors, int axis, Index draw, Vector prior_weights) {
  const FactorSide<const double>& lines = factors.sides[axis];
  const Index d = factors.rank + (lines.offsets ? 1 : 0);
  Side side(lines.size, d, std::move(prior_weights));
  Table& moments = side.begin_update();
  for (Index j = 0; j < lines.size; ++j) {
    const Index place = j * factors.draws + draw;
    double* mean = moments.row(j) + packed_size(d);
    std::copy_n(lines.factors + place * factors.rank, factors.rank, mean);
    if (lines.offsets) mean[factors.rank] = lines.offsets[place];
    for (Index a = 0, k = 0; a < d; ++a) {
      for (Index b = 0; b <= a; ++b, ++k) {
        moments(j, k) =
            (lines.covariance ? lines.covariance[j * packed_size(d) + k] : 0) + mean[a] * mean[b];
      }
    }
  }
  side.finish_update(side.total(), lines.covariance == nullptr);
  return side;
}

void write_rows(const Table& moments, Range rows, Index rank, Index slot, Index draws,
                const FactorSide<double>& out) {
  const Index d = rank + (out.offsets ? 1 : 0);
  for (Index i = rows.begin; i < rows.end; ++i) {
    const double* mean = moments.row(i) + packed_size(d);
    write_block(mean, i * draws + slot, rank, out);
    for (Index a = 0, k = 0; a < d && out.covariance; ++a) {
      for (Index b = 0; b <= a; ++b, ++k)
        out.covariance[i * packed_size(d) + k] = moments(i, k) - mean[a] * mean[b];
    }
  }
}

void add_weights(const LineNoise& noise, Index size, Index draws, double* out) {
  for (Index i = 0; i < size; ++i)
    out[i] += weight_of(noise.weights(), i) / static_cast<double>(draws);
}

void write(Model& model, Index slot, const Take& take, const Output& out) {
  Factorisation& factors = model.factors();
  const Index draws = out.factors.draws;
  for (int axis = 0; axis < model.cells().modes(); ++axis) {
    const Runtime& runtime = factors.mode(axis).runtime;
    const FactorSide<double>& side = out.factors.sides[axis];
    const Table& moments = factors.side(axis).moments(runtime);
    runtime.for_each(split_evenly(moments.rows(), 8 * moments.cols()), [&](Range rows) {
      write_rows(moments, rows, factors.rank(), slot, draws, side);
    });
    add_weights(model.noise().lines(axis), moments.rows(), draws, out.weights[axis]);
    if (take.is_draw()) {
      write_block(draw_from_prior(factors, axis, out.first_draw + slot, take).data(),
                  moments.rows() * draws + slot, factors.rank(), side);
    } else {
      write_prior_moments(factors, axis, side);
    }
  }
  write(model.observations(), slot, draws, out.observations);
  write_row_law(
      factors, take.within(kLineBlock, out.first_draw + slot),
      out.row_laws + slot * (factors.mode(0).covariates.count() + 2) * factors.dimension());
}

}  // namespace qb::completion
