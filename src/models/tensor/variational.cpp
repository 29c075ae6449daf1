#include "models/tensor/variational.h"

#include <numeric>

#include "models/tensor/growth.h"

namespace qb::tensor {
namespace {

constexpr int kOffsetSweeps = 4;
constexpr Index kLeastAdded = 4;
constexpr Index kDropsTried = 2;

// A component is dead once its mean holds less than this share of its second moment.
constexpr double kDeadShare = 0.01;

// The noise is shared until a sweep gains less than this.
constexpr double kReleaseGain = 0.1;

double slice_count(const Model& model) {
  double count = 0;
  for (const Slices& slices : model.cells()) count += static_cast<double>(slices.size());
  return count;
}

// The mean product of each two of a mode's columns over the cells. It leaves out their variances,
// which are wide for copies, and would hide them.
Matrix column_products(const Model& model, int mode) {
  const Slices& slices = model.cells()[mode];
  Table weighted(slices.size(), model.columns());
  for (Index i = 0; i < slices.size(); ++i) {
    std::copy_n(model.mean(mode, i), model.columns(), weighted.row(i));
    row_of(weighted, i) *= std::sqrt(slices.counts[i] / slices.total);
  }
  return cross_product(weighted, weighted, model.runtime());
}

// The mean square that a cell would lose without each component, once the best mode was refitted.
// It is small for a weak component, and for one that repeats others in all modes but one.
Vector own_squares(const Model& model) {
  const Index d = model.columns();
  std::vector<Matrix> products(model.modes());
  for (int mode = 0; mode < model.modes(); ++mode) products[mode] = column_products(model, mode);
  Vector least = Vector::Constant(d, std::numeric_limits<double>::infinity());
  for (int mode = 0; mode < model.modes(); ++mode) {
    Matrix others = Matrix::Ones(d, d);
    for (int step = 1; step < model.modes(); ++step)
      others.array() *= products[mode_after(model.cells(), mode, step)].array();
    others.diagonal().array() = others.diagonal().array() * (1 + 1e-9) + 1e-100;
    const Matrix inverse = solve_positive(others, Matrix::Identity(d, d));
    least = least.cwiseMin(products[mode].diagonal().cwiseQuotient(inverse.diagonal()));
  }
  return least.tail(model.rank());
}

}  // namespace

void Variational::start() {
  const std::optional<completion::Response>& response = model_.response();
  const int passes = response ? response->sweeps_for_offsets(kOffsetSweeps) : kOffsetSweeps;
  for (int pass = 0; pass < passes; ++pass) model_.sweep(Take::moments());
  if (growth() > 0) grow(model_, growth());
}

double Variational::sweep() {
  model_.sweep(Take::moments(), sums_);
  return model_.objective();
}

double Variational::objective_unit() const {
  return slice_count(model_) * static_cast<double>(rank() + 1);
}

Monitored Variational::monitored() const {
  return {{"columns", static_cast<double>(rank())}, {"sigma", std::sqrt(model_.typical_noise())}};
}

// Until the first components have settled, a slice's own signal would pass for its noise.
bool Variational::adjust(const Standing& standing) {
  if (standing.gain < kReleaseGain && model_.release_noise()) return true;
  const std::vector<Index> alive = model_.components_above(kDeadShare, model_.moments());
  if (static_cast<Index>(alive.size()) == rank()) return false;
  model_.keep_components(alive);
  return true;
}

bool Variational::refine() {
  const Sums before = std::exchange(sums_, Sums::exact);
  return model_.allows_floats(before) != model_.allows_floats(sums_);
}

void Variational::set_alpha(double alpha) {
  model_.set_alpha(alpha);
  sums_ = Sums::rough;
}

void Variational::archive(Archive& archive) {
  model_.archive(archive);
  bool rough = sums_ == Sums::rough;
  archive("rough", rough)("stalled_rank", stalled_rank_);
  sums_ = rough ? Sums::rough : Sums::exact;
}

// Half the rank while growth succeeds. Once it has failed the rank is near, and so large a trial
// would fail again after each component that is dropped.
Index Variational::growth() const {
  const Index room = options_.ceiling - rank();
  return options_.fixed ? room
                        : std::min(room, std::max(kLeastAdded, (rank() - stalled_rank_) / 2));
}

// Drops the component that is at this place among those least needed.
void Variational::drop(Index place) {
  const Vector own = own_squares(model_);
  std::vector<Index> kept(rank());
  std::iota(kept.begin(), kept.end(), 0);
  std::stable_sort(kept.begin(), kept.end(), [&](Index a, Index b) { return own[a] < own[b]; });
  kept.erase(kept.begin() + place);
  model_.keep_components(kept);
  if (options_.fixed) grow(model_, growth());
}

std::vector<Move> Variational::moves() {
  const auto add = [this](Index /*proposal*/) {
    grow(model_, growth());
    return true;
  };
  std::vector<Move> all{{add, 1, [this] { return growth() > 0; }}};
  for (Index place = 0; place < kDropsTried; ++place) {
    const auto without = [this, place](Index /*proposal*/) {
      stalled_rank_ = rank();
      drop(place);
      return true;
    };
    all.push_back({without, 1, [this, place] { return place < rank(); }});
  }
  // Among several new components, the useless can outweigh one that would have been kept.
  const auto add_one = [this](Index /*proposal*/) {
    grow(model_, 1);
    return true;
  };
  all.push_back({add_one, 1, [this] { return growth() > 1; }});
  return all;
}

}  // namespace qb::tensor
