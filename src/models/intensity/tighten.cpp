#include "models/intensity/tighten.h"

#include "models/intensity/blocks.h"

namespace qb::intensity {
namespace {

Table line_slopes(const Model& model, int axis) {
  const Pass pass = model.pass_at_means();
  const Operand* other = model.side(1 - axis).view().mean;
  Table slopes(model.side(axis).size(), model.rank());
  pass.sum_lines(axis, {other, other}, false, [&](const LineSums& sums) {
    for (Index i = 0; i < sums.lines.size(); ++i) {
      for (Index k = 0; k < model.rank(); ++k) {
        slopes(sums.lines.begin + i, k) = model.alpha() * (sums.gains(i, k) - sums.costs(i, k));
      }
    }
    return 0.0;
  });
  return slopes;
}

cone::Lines lines_of(const Model& model, int axis, const cone::Sample& sample) {
  const Side& side = model.side(axis);
  return {axis,
          &sample,
          side.means(),
          [&](Index i, Index k) { return std::pow(side.means()(i, k), 2) / side.shape(i, k); },
          [&, axis] { return line_slopes(model, axis); },
          [&, axis](Index i) { return likelihood_precision(model, axis, i); }};
}

}  // namespace

std::unique_ptr<cone::Cone> tighten(Model& model, const cone::Sample& sample) {
  const cone::Fit fit{{lines_of(model, 0, sample), lines_of(model, 1, sample)}, model.known()};
  return cone::turn_to_tightest(model, fit, [](const Model& turned) {
    return turned.alpha() * turned.pass_at_means().misfit(0).loss;
  });
}

}  // namespace qb::intensity
