#include "models/nmf/shear.h"

#include <limits>

namespace qb::nmf {
namespace {

// One side's part in a shear: its column `changed` gains t times its column `held`.
struct HalfShear {
  Side& side;
  Index changed;
  Index held;

  // Lowers `room` to what row i allows t to fall by.
  void limit(Index i, double& room) const {
    if (i < side.size() && side.means(i, changed) < room * side.means(i, held)) {
      room = side.means(i, changed) / side.means(i, held);
    }
  }

  double cost(const Penalty& penalty, double t) const {
    return t * (penalty.linear * side.sums[held].sum +
                penalty.square * (2 * side.gram(changed, held) + t * side.gram(held, held)));
  }

  void apply(double t) const {
    for (Index i = 0; i < side.size(); ++i) {
      side.means(i, changed) = std::max(side.means(i, changed) + t * side.means(i, held), 0.0);
    }
    side.gram.col(changed) += t * side.gram.col(held);
    side.gram.row(changed) += t * side.gram.row(held);
    side.sums[changed].sum += t * side.sums[held].sum;
    side.sums[changed].squares = side.gram(changed, changed);
  }
};

void shear_pair(const HalfShear& u, const HalfShear& v, const Update& how, Stream& stream) {
  // A range no wider than a sweep's own step is not worth reading to its end. No t changes its
  // width, so leaving it keeps the posterior.
  const double step =
      1 / std::sqrt(how.weight * u.side.gram(u.held, u.held) * v.side.gram(v.held, v.held));
  double below = std::numeric_limits<double>::infinity();
  double above = below;
  for (Index i = 0; i < std::max(u.side.size(), v.side.size()); ++i) {
    u.limit(i, below);
    v.limit(i, above);
    if (below + above <= step) return;
  }
  if (!std::isfinite(below + above)) return;
  // Slice sampling, from the whole range.
  const double most_cost = -std::log(stream.uniform());
  for (int tries = 0; tries < 100; ++tries) {
    const double t = (below + above) * stream.uniform() - below;
    if (u.cost(how.penalties[u.changed], t) + v.cost(how.penalties[v.changed], -t) < most_cost) {
      u.apply(t);
      v.apply(-t);
      return;
    }
    (t < 0 ? below : above) = std::abs(t);
  }
}

}  // namespace

void shear(std::array<Side, 2>& sides, const Update& how, Stream& stream) {
  for (Index l = how.first; l < sides[0].rank(); ++l) {
    for (Index k = 0; k < sides[0].rank(); ++k) {
      if (k != l) shear_pair({sides[0], k, l}, {sides[1], l, k}, how, stream);
    }
  }
}

}  // namespace qb::nmf
