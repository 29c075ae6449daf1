#include "models/completion/noise.h"

#include <algorithm>

namespace qb::completion {
namespace {

// The weights and the shared level settle in turn, at little cost beside a pass over the cells.
constexpr int kSettlingPasses = 4;

}  // namespace

Noise::Noise(const Cells& cells, const NoiseSettings& settings, const Runtime& runtime)
    : alpha_(settings.alpha), count_(cells.count()), shared_(settings.variance) {
  using Kind = LineNoise::Kind;
  const bool alone = std::count(settings.uneven.begin(), settings.uneven.end(), true) == 1;
  for (int axis = 0; axis < cells.modes(); ++axis) {
    const Kind uneven = alone ? Kind::free : Kind::mild;
    lines_.emplace_back(cells, axis, settings.uneven[axis] ? uneven : Kind::even,
                        runtime.over(axis));
  }
}

void Noise::trade(LineNoise& lines, const Take& take) {
  guess_variance(1 / (shared_.precision() * lines.trade_with(shared_, take)));
}

void Noise::update_lines(int axis, const Vector& errors, const Take& take) {
  LineNoise& lines = lines_[axis];
  if (!lines.uneven()) return;
  // VB trades first, since the weights' objective holds only just after their update.
  for (int pass = 0; pass < kSettlingPasses && !take.is_draw() && !shared_.is_known(); ++pass) {
    lines.update_weights(alpha_, weight() * errors, lines.shape(), take);
    trade(lines, take);
    update_shared(axis, errors, take);
  }
  lines.update(alpha_, weight() * errors, take);
  if (take.is_draw() && !shared_.is_known()) trade(lines, take);
}

void Noise::update_shared(int axis, const Vector& errors, const Take& take) {
  shared_.update(alpha_ * count_, alpha_ * lines_[axis].weighted_sum(errors), take);
}

void Noise::guess_variance(double variance) {
  if (!shared_.is_known()) shared_ = Variance(shared_.prior(), variance);
}

double Noise::objective() const {
  double total = shared_.objective();
  for (const LineNoise& lines : lines_) total += lines.objective();
  return total;
}

}  // namespace qb::completion
