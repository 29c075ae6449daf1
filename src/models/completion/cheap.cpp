#include "models/completion/cheap.h"

#include "models/completion/line_block.h"

namespace qb::completion {
namespace {

// Each side waits for the other, so the means go this many times as far as their steps ask.
// Anything below 2 still lowers the objective.
constexpr float kOverstep = 1.5;

// Of the covariates' coefficients. Times the overstep it must stay below 1, or the two would feed
// each other.
constexpr double kMomentum = 0.5;

Index float_width(Index count) { return (count + kFloatLanes - 1) / kFloatLanes * kFloatLanes; }

// The map from (z, 1) to (x, 1), and back.
struct Basis {
  Matrix forth;
  Matrix back;
};

// It makes the prior's precision the identity, and the `moments` of the regressors diagonal.
Basis shared_basis(const Vector& precision, const Matrix& moments) {
  const Index d = precision.size();
  const Vector sds = precision.cwiseSqrt().cwiseInverse();
  const Matrix turn =
      symmetric_spectrum(sds.asDiagonal() * moments.topLeftCorner(d, d) * sds.asDiagonal()).vectors;
  Basis basis{Matrix::Identity(d + 1, d + 1), Matrix::Identity(d + 1, d + 1)};
  basis.forth.topLeftCorner(d, d) = sds.asDiagonal() * turn;
  basis.back.topLeftCorner(d, d) = turn.transpose() * sds.cwiseInverse().asDiagonal();
  return basis;
}

Stepped no_steps(const StepPlan& plan) {
  const Index d = plan.dimension;
  const Matrix products = Matrix::Zero(d + 1, d + 1);
  const Vector variances = Vector::Zero(d);
  return {{{products, products, products}, {variances, variances, variances}},
          Matrix::Zero(d + 1, plan.features.cols())};
}

Blocks line_tasks(const StepPlan& plan) {
  const Index width = plan.other.width;
  return split_rows(plan.how.cells, width / 2 + 8, (width + plan.features.cols() / 2) * width);
}

Stepped step_alone(const StepPlan& plan, StepResults& out, const Runtime& runtime) {
  return runtime.sum(line_tasks(plan), no_steps(plan), [&](Range lines) {
    constexpr Index kMost = 2 * kBlockLines;
    Stepped total = no_steps(plan);
    LineBlock block(plan, std::min(kMost, lines.size()), false);
    for (Index first = lines.begin; first < lines.end; first += kMost) {
      block.load({first, std::min(first + kMost, lines.end)});
      dispatch<LineBlock>(plan.isa, &block, Range{0, kLinePasses + 1}, &out);
      block.store(out, total);
    }
    return total;
  });
}

// Other processes hold some of each line's cells. All split the lines alike, so that their sums
// over the lines agree to the last digit.
Stepped step_together(const StepPlan& plan, StepResults& out, const Runtime& runtime) {
  const Index lines = plan.how.cells.rows;
  std::vector<LineBlock> blocks;
  blocks.reserve(lines / kBlockLines + 1);
  for (Index first = 0; first < lines; first += kBlockLines) {
    blocks.emplace_back(plan, kBlockLines, true)
        .load({first, std::min(first + kBlockLines, lines)});
  }
  Table sums(lines, LineState::sums_size(plan.other.width));
  for (Index stage = 0; stage <= kLinePasses; ++stage) {
    if (stage > 0) merge(sums, runtime, true);
    runtime.run(static_cast<Index>(blocks.size()), [&](Index b) {
      blocks[b].exchange(sums, false);
      dispatch<LineBlock>(plan.isa, &blocks[b], Range{stage, stage + 1}, &out);
      blocks[b].exchange(sums, true);
    });
  }
  Stepped total = no_steps(plan);
  for (LineBlock& block : blocks) block.store(out, total);
  return total;
}

StepPlan make_plan(const Factorisation& factors, int axis, const Stepping& how, const Basis& basis,
                   const Matrix& to_regressors) {
  const Mode& own = factors.mode(axis);
  const Side& other = factors.mode(1 - axis).side;
  const Index d = factors.dimension();
  const Index width = float_width(std::max(d + 1, other.own_variances().cols()));
  const BlockPrior prior = factors.block_prior(axis);
  const Matrix back = basis.back.transpose();
  Matrix centre = Matrix::Ones(1, d + 1);
  centre.leftCols(d) = prior.mean.transpose();
  const Matrix coefficients = own.covariates.coefficients_ahead(kMomentum);
  return {how,
          own.side.own_means(),
          own.covariates.features(),
          d,
          regressors(other, how.other_weights, product(basis.forth.transpose(), to_regressors),
                     width, own.runtime),
          float_rows(product(own.side.pending().transpose(), back), width),
          float_rows(product(coefficients, back.topRows(d)), width),
          float_rows(product(centre, back), width),
          float_rows(Matrix::Ones(1, d), width),
          how.oversteps ? kOverstep : 1,
          own.runtime.isa()};
}

}  // namespace

// An offset meets the other side's 1, and without offsets the two 1s do not meet.
Matrix pairing(Index dimension, bool offsets) {
  Matrix pairs = Matrix::Identity(dimension + 1, dimension + 1);
  if (offsets) pairs.row(dimension).swap(pairs.row(dimension - 1));
  if (!offsets) pairs(dimension, dimension) = 0;
  return pairs;
}

SideStep step_side(Factorisation& factors, int axis, const Stepping& how) {
  const Index d = factors.dimension();
  const Mode& other = factors.mode(1 - axis);
  const Vector precision = factors.block_prior(axis).precision;
  const Matrix to_regressors = product(pairing(d, factors.prior().offsets), other.side.pending());
  const Basis basis = shared_basis(
      precision,
      product(product(to_regressors, other.side.own_sums().moments(DiagonalSums::by_precision)),
              to_regressors.transpose()));
  const StepPlan plan = make_plan(factors, axis, how, basis, to_regressors);
  const Index lines = how.cells.rows;
  StepResults out{{}, {}, Vector(lines), Vector(lines)};
  out.means.reshape_unset(lines, d + 1);
  out.variances.reshape_unset(lines, d);
  Stepped total = other.runtime.merges() ? step_together(plan, out, other.runtime)
                                         : step_alone(plan, out, other.runtime);
  const Runtime& runtime = factors.mode(axis).runtime;
  total.sums.merge(runtime);
  merge(total.cross, runtime);
  factors.side(axis).finish_update(std::move(out.means), std::move(out.variances),
                                   std::move(total.sums), basis.forth);
  factors.finish_step(
      axis, product(basis.forth, total.cross).transpose(),
      runtime.merged(total.log_det) + factors.mode(axis).lines * precision.array().log().sum());
  return {std::move(out.errors), runtime.merged(out.gains.sum())};
}

}  // namespace qb::completion
