#include "models/tensor/posterior.h"

#include "models/tensor/growth.h"

namespace qb::tensor {
namespace {

constexpr Index kSpares = 2;
constexpr std::uint64_t kPilotSweeps = 200;

// Over the sweeps, a component that is in use has a mean with at least this share of its square.
constexpr double kSteadyShare = 0.5;

// Returns the components that were steady in the second half of the sweeps.
std::vector<Index> run_pilot(Model& model, SweepKey key) {
  std::vector<Table> sums(model.modes());
  for (key.sweep = 0; key.sweep < kPilotSweeps; ++key.sweep) {
    model.sweep(Take::draw(key));
    for (int mode = 0; mode < model.modes(); ++mode) {
      if (key.sweep == kPilotSweeps / 2) sums[mode] = model.moments(mode);
      if (key.sweep > kPilotSweeps / 2) sums[mode] += model.moments(mode);
    }
  }
  for (Table& sum : sums) sum *= 2.0 / static_cast<double>(kPilotSweeps);
  return model.components_above(kSteadyShare, sums);
}

// A new slice is further from the mean of those seen than they are, by this factor in variance.
double novelty(Index slices) {
  return static_cast<double>(slices + 1) / static_cast<double>(std::max<Index>(slices - 1, 1));
}

Vector mean_moments(const Model& model, int mode) {
  const Table& moments = model.moments(mode);
  return sum_rows(moments, {0, moments.rows()}) / static_cast<double>(moments.rows());
}

}  // namespace

void write_moments(const Model& model, int mode, double* out) {
  const Table& moments = model.moments(mode);
  for (Index i = 0; i < moments.rows(); ++i) out = std::copy_n(moments.row(i), moments.cols(), out);
  const Vector average = mean_moments(model, mode);
  const double* centre = average.data() + packed_size(model.columns());
  for (Index a = 0; a <= model.columns(); ++a) {
    for (Index b = 0; b <= a; ++b) {
      const double product = centre[a] * centre[b];
      *out++ = product + novelty(moments.rows()) * (average[packed_at(a, b)] - product);
    }
  }
}

void try_spares(Model& model, Index ceiling, std::uint64_t seed) {
  model.release_noise();
  if (model.rank() >= ceiling) return;
  grow(model, std::min(kSpares, ceiling - model.rank()));
  // No other chain has this number.
  model.keep_components(run_pilot(model, {seed, ~std::uint64_t{0}, 0}));
}

void Gibbs::sweep(const SweepKey& key) {
  key_ = key;
  model_.sweep(Take::draw(key));
}

Monitored Gibbs::monitored() const {
  Monitored values{{"sigma", std::sqrt(model_.typical_noise())}};
  const Vector nuisance = model_.response() ? model_.response()->parameters() : Vector();
  for (Index k = 0; k < nuisance.size(); ++k) values.emplace_back("nuisance", nuisance[k]);
  for (Index e = 0; e < watched_.count; ++e) {
    Vector product = Vector::Ones(model_.columns());
    for (int mode = 0; mode < model_.modes(); ++mode) {
      product.array() *= Eigen::Map<const Eigen::ArrayXd>(
          model_.mean(mode, watched_.indices[mode][e] - 1), product.size());
    }
    values.emplace_back("cell", product.sum());
  }
  return values;
}

// A component's size drifts between the modes. It is shared equally here, so that draws can be
// averaged.
void Gibbs::keep(Index slot) {
  const Index d = model_.columns();
  Matrix averages(packed_size(d + 1), model_.modes());
  for (int mode = 0; mode < model_.modes(); ++mode) averages.col(mode) = mean_moments(model_, mode);
  Matrix factors = Matrix::Ones(d, model_.modes());
  for (Index l = model_.offsets(); l < d; ++l) {
    const Vector logs = averages.row(packed_at(l, l)).array().log();
    factors.row(l) = ((logs.mean() - logs.array()) / 2).exp();
  }
  Stream stream(key_, model_.modes() + 3);
  for (int mode = 0; mode < model_.modes(); ++mode) {
    const Index size = model_.cells()[mode].size();
    const auto kept = [&](Index i) {
      return Eigen::Map<Vector>(out_.entries[mode] + (i * out_.count + slot) * d, d);
    };
    for (Index i = 0; i < size; ++i)
      kept(i) = factors.col(mode).cwiseProduct(Eigen::Map<const Vector>(model_.mean(mode, i), d));
    const Vector centre =
        factors.col(mode).cwiseProduct(averages.col(mode).segment(packed_size(d), d));
    const Index like = stream.below(size);
    kept(size) = centre + std::sqrt(novelty(size)) * (kept(like) - centre);
    Eigen::Map<Vector> log_noise(out_.log_noise[mode], size);
    // Chains that go on replace their draws.
    if (slot == 0) log_noise.setZero();
    log_noise += model_.log_noise(mode) / static_cast<double>(out_.count);
  }
  if (const auto& response = model_.response()) {
    completion::write(*response, slot, out_.count, out_.observations);
  }
  out_.sigma[slot] = std::sqrt(model_.typical_noise());
}

void combine_slots(const Slots& slots, const Places& cells, Range numbers,
                   const Vector& coefficients, double* out, const Runtime& runtime) {
  const Index run = coefficients.size();
  const auto modes = static_cast<Index>(slots.modes.size());
  runtime.for_each(split_evenly(cells.count, modes * (numbers.size() + 8)), [&](Range some) {
    Vector product(numbers.size());
    for (Index e = some.begin; e < some.end; ++e) {
      product.setOnes();
      for (Index mode = 0; mode < modes; ++mode) {
        const double* slot = slots.modes[mode] + (cells.indices[mode][e] - 1) * slots.width;
        product.array() *= Eigen::Map<const Eigen::ArrayXd>(slot + numbers.begin, numbers.size());
      }
      for (Index k = 0; k < numbers.size() / run; ++k)
        out[k * cells.count + e] = product.segment(k * run, run).dot(coefficients);
    }
  });
}

}  // namespace qb::tensor
