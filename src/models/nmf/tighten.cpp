#include "models/nmf/tighten.h"

#include "models/nmf/growth.h"

namespace qb::nmf {
namespace {

Statistics statistics_of(const Model& model, int axis) {
  Statistics statistics;
  accumulate(model.grid(), axis, model.side(1 - axis), model.noise().precision(), statistics,
             model.runtime());
  return statistics;
}

Matrix line_precision(const Model& model, const Statistics& statistics, Index i) {
  Matrix precision = statistics.gram;
  if (statistics.lost.rows() > 0) precision -= unpack(statistics.lost.row(i), model.rank());
  return precision * model.weight();
}

Table line_slopes(const Model& model, const Statistics& statistics, int axis) {
  const Table& means = model.side(axis).means;
  Table slopes = times(means, -statistics.gram, model.runtime());
  slopes += statistics.linear;
  for (Index i = 0; i < statistics.lost.rows(); ++i) {
    for (Index k = 0; k < model.rank(); ++k) {
      for (Index l = 0; l < model.rank(); ++l) {
        slopes(i, k) += statistics.lost(i, packed_at(k, l)) * means(i, l);
      }
    }
  }
  slopes *= model.weight();
  return slopes;
}

// The bound at 0 and the prior act as whatever precision gives the entry its variance under VB.
Table marginal_variances(const Model& model, int axis) {
  const Side& side = model.side(axis);
  const Index first = axis == 1 ? model.known() : 0;
  const Index learnt = model.rank() - first;
  Table variances = side.variances;
  if (learnt < 2) return variances;
  const Statistics statistics = statistics_of(model, axis);
  model.runtime().for_each(
      split_evenly(side.size(), (learnt + 20) * learnt * learnt), [&](Range lines) {
        for (Index i = lines.begin; i < lines.end; ++i) {
          Matrix precision = line_precision(model, statistics, i);
          for (Index k = first; k < model.rank(); ++k) {
            const double vague = precision(k, k) + std::pow(model.scale(k).value(), -2);
            precision(k, k) = std::max(vague, 1 / std::max(side.variances(i, k), 1e-100));
          }
          const Vector freed = inverse_diagonal(precision.bottomRightCorner(learnt, learnt));
          for (Index k = first; k < model.rank(); ++k) {
            variances(i, k) = std::max(variances(i, k), freed[k - first]);
          }
        }
      });
  return variances;
}

}  // namespace

Table relative_variances(const Model& model, int axis) {
  Table variances = marginal_variances(model, axis);
  for (Index i = 0; i < variances.rows(); ++i) {
    for (Index k = 0; k < model.rank(); ++k) {
      variances(i, k) /= std::max(std::pow(model.side(axis).means(i, k), 2), 1e-100);
    }
  }
  return variances;
}

std::unique_ptr<cone::Cone> tighten(Model& model, const cone::Sample& sample) {
  const double unexplained = unexplained_squares(model);
  std::array<Statistics, 2> statistics;
  const auto lines = [&](int axis) {
    const Side& side = model.side(axis);
    const auto slopes = [&, axis] {
      statistics[axis] = statistics_of(model, axis);
      return line_slopes(model, statistics[axis], axis);
    };
    return cone::Lines{axis,
                       &sample,
                       side.means.view(),
                       [&](Index i, Index k) { return side.variances(i, k); },
                       slopes,
                       [&, axis](Index i) { return line_precision(model, statistics[axis], i); },
                       1 + unexplained / static_cast<double>(side.size())};
  };
  return cone::turn_to_tightest(
      model, {{lines(0), lines(1)}, model.known()},
      [&](const Model& turned) { return model.weight() * turned.squared_error() / 2; });
}

}  // namespace qb::nmf
