#include "models/completion/variational.h"

#include "models/completion/growth.h"
#include "models/completion/rebalance.h"

namespace qb::completion {
namespace {

// Below this share of its expected square, a component's posterior mean is as good as zero.
constexpr double kDeadShare = 1e-3;

// A component far below what can be detected also goes when its mean square is below this share
// of the noise variance. It would die in any case, but over many sweeps.
constexpr double kNegligibleShare = 2e-4;

// New components are tried once a sweep gains less than this for each unknown.
constexpr double kGrowthGain = 1e-2;

struct MeanSquares {
  Vector everywhere;
  Vector observed;  // each row and each column weighted by its observations
};

// For each component, the mean square over the cells of its posterior mean.
MeanSquares mean_squares(Model& model) {
  const Index rank = model.rank();
  MeanSquares product{Vector::Ones(rank), Vector::Ones(rank)};
  for (const int axis : {0, 1}) {
    const Table means = model.side(axis).means(model.runtime());
    const Cells& cells = model.cells();
    const Matrix zeros = Matrix::Zero(rank, 2);
    const Blocks blocks = split_evenly(means.rows(), 8 * rank + 64);
    Matrix sums = model.runtime().sum(blocks, zeros, [&](Range lines) {
      Matrix part = zeros;
      for (Index i = lines.begin; i < lines.end; ++i) {
        const Eigen::Map<const Vector> mean(means.row(i), rank);
        part.col(0) += mean.cwiseAbs2();
        part.col(1) += mean.cwiseAbs2() * cells.count_in(axis, i);
      }
      return part;
    });
    merge(sums, model.runtime(axis));
    product.everywhere.array() *= sums.col(0).array() / cells.lines(axis);
    product.observed.array() *= sums.col(1).array() / cells.count();
  }
  return product;
}

// The mean square everywhere under the whole posterior, its variance included.
double expected_square(const Model& model, Index l) {
  const Cells& cells = model.cells();
  return model.side(0).total()(l, l) / cells.lines(0) * model.side(1).total()(l, l) /
         cells.lines(1);
}

}  // namespace

void Variational::start() {
  for (int pass = 0; pass < 2; ++pass) {
    model_.update_sides(nullptr);
    model_.update_variances(nullptr);
  }
  offer(options_.start);
}

void Variational::start_from(const WarmStart& earlier) {
  model_.start_from(earlier);
  inherited_precision_ = precision_at_growth_ = model_.noise().precision();
  if (options_.start > model_.rank()) offer(options_.start - model_.rank());
}

void Variational::archive(Archive& archive) {
  archive(model_, columns_offered_, precision_at_growth_, inherited_precision_);
}

double Variational::sweep() {
  update_sides();
  rebalance(model_);
  model_.update_variances(nullptr);
  return model_.objective();
}

double Variational::objective_unit() const {
  return model_.lines() * static_cast<double>(model_.rank() + 1);
}

std::vector<double> Variational::monitored() const {
  return {static_cast<double>(model_.rank()), model_.noise().sd()};
}

bool Variational::restructure(double gain, bool ending) {
  if (options_.fixed) return false;
  // A start that fits these data much worse than its own says nothing of their rank.
  if (1.2 * model_.noise().precision() < std::exchange(inherited_precision_, 0)) {
    precision_at_growth_ = 0;
  }
  const MeanSquares squares = mean_squares(model_);
  const double negligible =
      std::min(std::pow(faint(model_) / 2, 2), kNegligibleShare / model_.noise().precision());
  std::vector<Index> alive;
  for (Index l = 0; l < model_.rank(); ++l) {
    const bool resolved = squares.everywhere[l] > kDeadShare * expected_square(model_, l);
    if (resolved && squares.observed[l] > negligible) alive.push_back(l);
  }
  // A drop hides the next sweep's gain, so components that die one by one wait until it is seen.
  const Index dead = model_.rank() - static_cast<Index>(alive.size());
  if (dead > (std::isfinite(gain) ? 0 : 1)) {
    model_.keep_components(alive);
    if (!ending) return true;
  }
  return (ending || gain < kGrowthGain) && add_components(squares.observed);
}

bool Variational::add_components(const Vector& squares) {
  const Index rank = model_.rank();
  const bool full =
      rank == columns_offered_ && rank > 0 && std::sqrt(squares.minCoeff()) > faint(model_);
  // Components that the noise once hid may show now that it is lower.
  const bool quieter = model_.noise().precision() > 3 * precision_at_growth_;
  if (rank >= options_.ceiling || !(full || quieter)) return false;
  offer(std::min(options_.ceiling - rank, std::max<Index>(4, full ? rank / 2 : rank / 4)));
  return true;
}

void Variational::offer(Index count) {
  precision_at_growth_ = model_.noise().precision();
  grow(model_, count);
  columns_offered_ = model_.rank();
}

}  // namespace qb::completion
