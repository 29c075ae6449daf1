// The sampler's steps on the thresholds, with the latent variables integrated out.
#include "models/completion/thresholds.h"

namespace qb::completion {
namespace {

// The best scale for a random walk in `dimension` coordinates that each have this precision.
double walk_scale(Index dimension, double precision) {
  return 2.4 / std::sqrt(static_cast<double>(dimension) * precision);
}

// Each line's observations of the levels that inform its parameters: a gap's level is the one that
// it spans, and a spread has all of them.
Table informing_counts(const Predictors& at, int axis, Index dimension) {
  Table counts(axis == 0 ? at.cells.rows : at.cells.cols, dimension);
  for (Index i = 0; i < at.cells.rows; ++i) {
    for (Index e = at.cells.start[i]; e < at.cells.start[i + 1]; ++e) {
      const Index a = axis == 0 ? 0 : static_cast<Index>(at.cells.value[e]) - 2;
      if (a >= 0 && a < dimension) counts(axis == 0 ? i : at.cells.index[e], a) += at.weight(e);
    }
  }
  return counts;
}

}  // namespace

Vector Thresholds::line_losses(const Predictors& at, int axis, const Evaluate& logit,
                               const Runtime& runtime) const {
  Buffer<double> losses(at.cells.entries());
  runtime.for_each(at.runs(), [&](Range rows) {
    auto [lower, upper, width] = bracket(at, rows, logit, runtime.isa());
    for (Index k = 0, e = at.entries(rows).begin; k < lower.count(); ++k, ++e) {
      losses[e] = at.weight(e) * (lower.value()[k] + upper.value()[k] + width.value()[k]);
    }
  });
  Vector sums = Vector::Zero(lines(axis).values().rows());
  for (Index i = 0; i < at.cells.rows; ++i) {
    for (Index e = at.cells.start[i]; e < at.cells.start[i + 1]; ++e) {
      sums[axis == 0 ? i : at.cells.index[e]] += losses[e];
    }
  }
  return sums;
}

// Given all else the lines are independent, so each accepts its own proposal.
void Thresholds::draw_lines(const Predictors& at, int axis, const Evaluate& logit, double alpha,
                            Stream& stream, const Runtime& runtime) {
  Deviations& moved = axis == 0 ? spreads_ : gaps_;
  const Deviations before = moved;
  const Vector losses = line_losses(at, axis, logit, runtime);
  const Table counts = informing_counts(at, axis, moved.mean().size());
  for (Index i = 0; i < counts.rows(); ++i) {
    for (Index a = 0; a < counts.cols(); ++a) {
      moved.values()(i, a) +=
          stream.normal() * walk_scale(counts.cols(), alpha * counts(i, a) + 1 / moved.variance());
    }
  }
  place_cuts();
  const Vector rises = alpha * (line_losses(at, axis, logit, runtime) - losses);
  for (Index i = 0; i < counts.rows(); ++i) {
    if (std::log(stream.uniform()) < before.penalty(i) - moved.penalty(i) - rises[i]) continue;
    row_of(moved.values(), i) = row_of(before.values(), i);
  }
  place_cuts();
}

// Columns with few cells hold their mean in place, unless they all move with it.
void Thresholds::draw_shift(const Predictors& at, const Evaluate& logit, double alpha,
                            Stream& stream, const Runtime& runtime) {
  const auto cost = [&] {
    return alpha * line_losses(at, 0, logit, runtime).sum() + gaps_.mean_penalty();
  };
  const Table counts = informing_counts(at, 1, gaps_.mean().size());
  Vector step = sum_rows(counts, {0, counts.rows()});
  for (Index a = 0; a < step.size(); ++a) {
    step[a] = stream.normal() * walk_scale(step.size(), alpha * step[a] + 1);
  }
  const double before = cost();
  gaps_.shift(step);
  place_cuts();
  if (std::log(stream.uniform()) < before - cost()) return;
  gaps_.shift(-step);
  place_cuts();
}

void Thresholds::draw(const Predictors& at, const Evaluate& logit, double alpha, bool shared,
                      const Take& take, const Runtime& runtime) {
  if (levels() == 2) return;
  draw_lines(at, 0, logit, alpha, take.stream(), runtime);
  if (!shared) return;
  draw_lines(at, 1, logit, alpha, take.stream(), runtime);
  draw_shift(at, logit, alpha, take.stream(), runtime);
  spreads_.draw_law(false, take);
  gaps_.draw_law(true, take);
}

}  // namespace qb::completion
