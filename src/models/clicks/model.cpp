#include "models/clicks/model.h"

#include "math/svd.h"

namespace qb::clicks {
namespace {

// A component whose means hold less than this share of its mean square has died.
constexpr double kLivingShare = 1e-2;

// Keeps the noise's variance, and a component's, from 0 when the clicks are fitted exactly.
constexpr double kLeastVariance = 1e-8;

void weigh_lines(Table& table, const Vector& factors) {
  for (Index i = 0; i < table.rows(); ++i) row_of(table, i) *= factors[i];
}

void merge_sums(Sums& sums, const Runtime& runtime) {
  Vector all(sums.squares.size() + 2);
  all << sums.clicked_loss, sums.log_det, sums.squares;
  merge(all, runtime);
  sums = {all[0], all[1], all.tail(sums.squares.size())};
}

Table kept_columns(const MatrixView& values, const std::vector<Index>& kept) {
  Table out(values.rows, static_cast<Index>(kept.size()));
  for (Index i = 0; i < out.rows(); ++i) {
    for (Index k = 0; k < out.cols(); ++k) out(i, k) = values(i, kept[k]);
  }
  return out;
}

}  // namespace

Model::Model(const CellSource& source, std::array<Lines, 2> sides, double alpha, bool fixed_rank,
             const Runtime& runtime)
    : cells_(source, runtime),
      runtime_(runtime),
      sides_(std::move(sides)),
      alpha_(alpha),
      fixed_rank_(fixed_rank) {}

Vector Model::mean_squares(int axis) const {
  const Lines& lines = sides_[axis];
  const Vector zeros = Vector::Zero(lines.means.cols());
  const Blocks blocks = split_evenly(lines.means.rows(), 4 * zeros.size() + 4);
  Vector total = runtime_.sum(blocks, zeros, [&](Range block) {
    Vector sums = zeros;
    for (Index i = block.begin; i < block.end; ++i) {
      sums += row_of(lines.means, i).cwiseAbs2() * (1 / lines.widths[i] / cells_.lines(axis));
    }
    return sums;
  });
  merge(total, runtime_.over(axis));
  return total;
}

void Model::start(Index rank) {
  const std::array<Vector, 2> roots{sides_[0].weights.cwiseSqrt(), sides_[1].weights.cwiseSqrt()};
  const auto along = [&](int axis) {
    return [&, axis](const Table& x, Table& out) {
      Table weighted = x;
      weigh_lines(weighted, roots[1 - axis]);
      multiply(cells_.along(axis).pattern(), weighted, out, runtime_);
      weigh_lines(out, roots[axis]);
    };
  };
  Svd svd =
      truncated_svd({roots[0].size(), roots[1].size(), along(0), along(1)}, rank, 2, runtime_);
  std::array<Table, 2> means{std::move(svd.u), std::move(svd.v)};
  const Vector sizes = svd.values.cwiseSqrt();
  for (const int axis : {0, 1}) {
    for (Index i = 0; i < means[axis].rows(); ++i) {
      row_of(means[axis], i).array() *= sizes.array() / roots[axis][i];
    }
  }
  start_from(std::move(means));
}

void Model::start_from(std::array<Table, 2> means) {
  for (const int axis : {0, 1}) {
    Lines& lines = sides_[axis];
    lines.means = std::move(means[axis]);
    lines.variances = Table(lines.means.rows(), lines.means.cols());
    lines.scales = mean_squares(axis).cwiseMax(kLeastVariance);
  }
  gram_ = sides_[1].gram(runtime_.over(1));
  // As if nothing were fitted.
  const SparseView clicks = cells_.along(0);
  double loss = 0;
  for (Index i = 0; i < clicks.rows; ++i) {
    for (Index e = clicks.start[i]; e < clicks.start[i + 1]; ++e) {
      loss += sides_[0].weights[i] * sides_[1].weights[clicks.index[e]] * (1 + clicks.value[e]);
    }
  }
  noise_variance_ = runtime_.merged(loss) / all_cells();
}

void Model::inherit(std::array<Table, 2> variances, double noise_variance) {
  for (const int axis : {0, 1}) {
    Lines& lines = sides_[axis];
    lines.variances = std::move(variances[axis]);
    Vector mean_variances = Vector::Zero(rank());
    for (Index i = 0; i < lines.variances.rows(); ++i) {
      mean_variances += row_of(lines.variances, i) * (1 / lines.widths[i] / cells_.lines(axis));
    }
    merge(mean_variances, runtime_.over(axis));
    lines.scales += mean_variances;
  }
  gram_ = sides_[1].gram(runtime_.over(1));
  noise_variance_ = noise_variance;
}

double Model::sweep() {
  if (!fixed_rank_) drop_dead();
  double objective = 0;
  double loss = 0;
  for (const int axis : {0, 1}) {
    Lines& lines = sides_[axis];
    const Given given{sides_[1 - axis], gram_, alpha_ / noise_variance_,
                      runtime_.allows_floats(cells_.count())};
    Sums sums = update(cells_.along(axis), lines, given, runtime_.over(1 - axis));
    merge_sums(sums, runtime_.over(axis));
    lines.scales = sums.squares / cells_.lines(axis);
    objective += (sums.log_det + cells_.lines(axis) * lines.scales.array().log().sum()) / 2;
    const Matrix other = std::exchange(gram_, lines.gram(runtime_.over(axis)));
    loss = gram_.cwiseProduct(other).sum() + sums.clicked_loss;
  }
  noise_variance_ =
      std::max(loss / all_cells(), 0.0) + kLeastVariance * cells_.count() / all_cells();
  return objective + alpha_ * all_cells() * std::log(noise_variance_) / 2;
}

void Model::drop_dead() {
  const Vector shares = mean_squares(0)
                            .cwiseQuotient(sides_[0].scales)
                            .cwiseProduct(mean_squares(1).cwiseQuotient(sides_[1].scales));
  std::vector<Index> kept;
  for (Index l = 0; l < rank(); ++l) {
    // The strongest ranks by popularity however weak it is.
    if (shares[l] > kLivingShare || shares[l] == shares.maxCoeff()) kept.push_back(l);
  }
  if (static_cast<Index>(kept.size()) == rank()) return;
  for (Lines& lines : sides_) {
    const Table scales = kept_columns({lines.scales.data(), 1, lines.scales.size(), 0, 1}, kept);
    lines.scales = row_of(scales, 0);
    lines.means = kept_columns(lines.means.view(), kept);
    lines.variances = kept_columns(lines.variances.view(), kept);
  }
  gram_ = sides_[1].gram(runtime_.over(1));
}

double Model::objective_unit() const { return alpha_ * all_cells() / 2; }

Monitored Model::monitored() const {
  return {{"columns", static_cast<double>(rank())}, {"sigma", std::sqrt(noise_variance_)}};
}

void Model::archive(Archive& archive) {
  archive("noise_variance", noise_variance_)("gram", gram_);
  for (const int axis : {0, 1}) {
    Archive members = archive.within("sides/" + std::to_string(axis + 1));
    members("scales", sides_[axis].scales);
    members.lines("means", axis, sides_[axis].means);
    members.lines("variances", axis, sides_[axis].variances);
  }
}

}  // namespace qb::clicks
