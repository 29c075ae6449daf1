#include "models/ordered/levels.h"

namespace qb::ordered {
namespace {

constexpr double kPooledCells = 24;

// Each value plus the others', less by a `decay` at each step.
Vector pooled(const Vector& values, double decay) {
  Vector out = values;
  double carried = 0;
  for (Index i = 0; i < values.size(); ++i) out[i] = carried = values[i] + decay * carried;
  carried = 0;
  for (Index i = values.size() - 1; i >= 0; --i) {
    out[i] += decay * carried;
    carried = values[i] + decay * carried;
  }
  return out;
}

// The degrees of freedom in one square, which heavy tails bring below 1.
double worth_of_square(const std::int32_t* lines, const Vector& squares, const Vector& means) {
  double fourth = 0;
  for (Index c = 0; c < squares.size(); ++c) fourth += std::pow(squares[c] / means[lines[c]], 2);
  return std::clamp(2 / (fourth / static_cast<double>(squares.size()) - 1), 0.1, 1.0);
}

}  // namespace

// The variances are inverse gamma, with a spread that their logarithms show beyond chance.
void Levels::learn(const std::int32_t* lines, bool is_ordered, Vector& squares) {
  Vector counts = Vector::Zero(variances.size());
  Vector sums = counts;
  for (Index c = 0; c < squares.size(); ++c) {
    ++counts[lines[c]];
    sums[lines[c]] += squares[c] *= variances[lines[c]];
  }
  const Eigen::ArrayXd shares = counts / counts.sum();
  if (is_ordered && counts.mean() < kPooledCells) {
    const double decay = (kPooledCells - counts.mean()) / (kPooledCells + counts.mean());
    sums = pooled(sums, decay);
    counts = pooled(counts, decay);
  }
  const double overall = squares.mean() + 1e-300;
  const Vector means = (sums.array() / (counts.array() + 1e-9)).max(1e-8 * overall);
  const Eigen::ArrayXd own = worth_of_square(lines, squares, means) * counts.array();
  const Eigen::ArrayXd logs = means.array().log() + 1 / own.max(1);
  const double centre = (shares * logs).sum();
  const double chance = (shares * (2 / own.max(0.5) + 2 / own.max(0.5).square())).sum();
  const double spread = std::max((shares * (logs - centre).square()).sum() - chance, 0.005);
  // The shape at which the logarithm of a gamma has that variance, about.
  const double prior = (1 + std::sqrt(1 + 2 * spread)) / spread;
  freedom = prior + own;
  variances = (prior * std::exp(centre - 1 / prior) + own * means.array()) / freedom.array();
  const double usual = (shares * variances.array()).sum();
  for (Index i = 0; i < variances.size(); ++i) {
    variances[i] = counts[i] > 0 ? std::max(variances[i] / usual, 1e-8) : 1;
  }
  for (Index c = 0; c < squares.size(); ++c) squares[c] /= variances[lines[c]];
}

}  // namespace qb::ordered
