#include "models/ordered/scoring.h"

#include <map>

#include "math/product.h"

namespace qb::ordered {
namespace {

// The most that a step changes a logarithm, and the gain in nats at which steps end.
constexpr double kLongestStep = 2;
constexpr double kSettled = 0.3;

// No weight falls further below the largest, which keeps the covariances well conditioned.
constexpr double kWidestRatio = 21;

// Past so many values a kernel's weights are well known, and a trial of them is dear. So is a
// trial over a long span.
constexpr double kFewValues = 500;
constexpr Index kShortSpan = 5000;

// In each of the two stages of importance sampling.
constexpr Index kTrials = 128;

// Minus the log density, its slopes, and their expected products.
struct Score {
  double loss = 0;
  Vector slopes;
  Table information;

  Score& operator+=(const Score& other) {
    loss += other.loss;
    slopes += other.slopes;
    information += other.information;
    return *this;
  }
};

// Sites whose neighbours lie alike, as most do on a full grid. Each lists them and then itself.
using Members = std::vector<Index>;
using Pattern = std::vector<Members>;

std::vector<Pattern> patterns(const Sheets& sheets, const std::vector<Index>& places,
                              const Conditionals& given) {
  std::map<std::vector<double>, Pattern> found;
  std::vector<double> key;
  for (Index k = 0; k < given.size(); ++k) {
    Members members;
    given.each(k, [&](Index place, double) { members.push_back(place); });
    members.push_back(places[k]);
    key.clear();
    for (const Index member : members) {
      const Lag& own = sheets[places[k]].at;
      const Site& site = sheets[member];
      key.insert(key.end(), {1.0 * (site.at[0] - own[0]), 1.0 * (site.at[1] - own[1]), site.noise});
    }
    found[key].push_back(std::move(members));
  }
  std::vector<Pattern> out;
  out.reserve(found.size());
  for (auto& entry : found) out.push_back(std::move(entry.second));
  return out;
}

class Scorer {
 public:
  Scorer(const Kernel& kernel, const KernelData& data, Isa isa)
      : kernel_(kernel),
        data_(data),
        isa_(isa),
        count_(static_cast<Index>(kernel.used().size())),
        slope_(count_),
        score_{0, Vector::Zero(count_), Table(count_, count_)} {}

  const Score& score() const { return score_; }

  void add(const Pattern& pattern, bool with_slopes) {
    const auto size = static_cast<Index>(pattern[0].size());
    factorise(pattern[0]);
    std::array<double, kMostNeighbours + 1> products{};
    for (const Members& members : pattern) add_products(members, products.data());
    const auto count = static_cast<double>(pattern.size() * data_.values.cols);
    const double squares = products[size - 1];
    score_.loss += data_.weight * (count * std::log(root_(size - 1, size - 1)) + squares / 2);
    if (!with_slopes) return;
    whiten_slopes(pattern[0]);
    products[size - 1] = (squares - count) / std::sqrt(2.0);
    for (Index a = 0; a < size; ++a) {
      score_.slopes -= data_.weight * products[a] * row_of(turned_, a);
      row_of(turned_, a) *= std::sqrt(data_.weight * count);
    }
    multiply_add(turned_.view().row_range({0, size}).transposed(), turned_, score_.information,
                 isa_);
  }

 private:
  // Of each member's innovation with the last one's.
  void add_products(const Members& members, double* products) const {
    const auto size = static_cast<Index>(members.size());
    const double level = data_.levels != nullptr ? data_.levels[members.back()] : 1;
    std::array<double, kMostNeighbours + 1> white{};
    for (Index column = 0; column < data_.values.cols; ++column) {
      for (Index a = 0; a < size; ++a) {
        white[a] =
            (data_.values(members[a], column) - dot(root_.row(a), white.data(), a)) / root_(a, a);
      }
      for (Index a = 0; a < size; ++a) products[a] += white[a] * white[size - 1] / level;
    }
  }

  void factorise(const Members& members) {
    for (Index a = 0; a < static_cast<Index>(members.size()); ++a) {
      const Site& site = data_.sheets[members[a]];
      double* row = root_.row(a);
      for (Index b = 0; b < a; ++b) {
        const double tie = data_.shared + kernel_(lag_between(site, data_.sheets[members[b]]));
        row[b] = (tie - dot(row, root_.row(b), b)) / root_(b, b);
      }
      const double own = data_.shared + kernel_({0, 0}) + site.noise * kernel_.nugget();
      row[a] = std::sqrt(std::max(own - dot(row, row, a), 1e-13 * own));
    }
  }

  // With L the root and v the last row of its inverse, L^-1 dK v for each parameter. The last row
  // is divided by the root of 2, so that the information is this table's cross product.
  void whiten_slopes(const Members& members) {
    const auto last = static_cast<Index>(members.size()) - 1;
    std::array<double, kMostNeighbours + 1> v{};
    for (Index a = last; a >= 0; --a) {
      double rest = a == last ? 1 : 0;
      for (Index b = a + 1; b <= last; ++b) rest -= root_(b, a) * v[b];
      v[a] = rest / root_(a, a);
      row_of(turned_, a).setZero();
    }
    for (Index a = 0; a <= last; ++a) {
      const Site& site = data_.sheets[members[a]];
      for (Index b = 0; b <= a; ++b) {
        const Lag lag = lag_between(site, data_.sheets[members[b]]);
        kernel_.slopes(lag, a == b ? site.noise : 0, slope_.data());
        row_of(turned_, a) += v[b] * slope_;
        if (b < a) row_of(turned_, b) += v[a] * slope_;
      }
    }
    for (Index a = 0; a <= last; ++a) {
      for (Index b = 0; b < a; ++b) row_of(turned_, a) -= root_(a, b) * row_of(turned_, b);
      row_of(turned_, a) /= root_(a, a);
    }
    row_of(turned_, last) /= std::sqrt(2.0);
  }

  const Kernel& kernel_;
  const KernelData& data_;
  Isa isa_;
  Index count_;
  Vector slope_;
  Score score_;
  Table root_{kMostNeighbours + 1, kMostNeighbours + 1};
  Table turned_{kMostNeighbours + 1, count_};
};

class Objective {
 public:
  Objective(const Kernel& start, const KernelPrior& prior, const KernelData& data,
            const ScoringRules& rules, const Runtime& runtime)
      : prior_(prior),
        data_(data),
        runtime_(runtime),
        width_(rules.neighbours + 1),
        precision_(prior_precision(start.used())) {
    const std::vector<Index> places = some_places(data.sheets.size(), rules.sites);
    const Sources sources{nullptr, &data.sheets};
    patterns_ = patterns(
        data.sheets, places,
        conditionals(data.sheets, places, sources, start, rules.neighbours, 1e-7, runtime));
  }

  Score at(const Kernel& kernel, bool with_slopes) const {
    const Blocks blocks = split_evenly(static_cast<Index>(patterns_.size()), 40 * width_ * width_);
    Score total =
        runtime_.sum(blocks, Scorer(kernel, data_, runtime_.isa()).score(), [&](Range range) {
          Scorer scorer(kernel, data_, runtime_.isa());
          for (Index k = range.begin; k < range.end; ++k) scorer.add(patterns_[k], with_slopes);
          return scorer.score();
        });
    total.information += Table(view_of(precision_));
    const Vector gaps = Vector::NullaryExpr(precision_.rows(), [&](Index k) {
      return kernel.logs()[kernel.used()[k]] - prior_.mean[kernel.used()[k]];
    });
    const Vector pull = times(precision_, gaps);
    total.slopes += pull;
    total.loss += pull.dot(gaps) / 2;
    return total;
  }

 private:
  Matrix prior_precision(const std::vector<Index>& used) const {
    const auto count = static_cast<Index>(used.size());
    const Vector own = Vector::NullaryExpr(
        count, [&](Index k) { return std::pow(std::max(prior_.sd[used[k]], 1e-6), -2); });
    const Vector shifted =
        Vector::NullaryExpr(count, [&](Index k) { return used[k] < kWeights ? own[k] : 0; });
    Matrix precision = own.asDiagonal();
    if (prior_.sd[0] > 0) precision -= outer_product(shifted, shifted) / shifted.sum();
    return precision;
  }

  const KernelPrior& prior_;
  const KernelData& data_;
  const Runtime& runtime_;
  Index width_;
  Matrix precision_;
  std::vector<Pattern> patterns_;
};

Kernel stepped(const Kernel& kernel, const Vector& step) {
  Vector logs = kernel.logs();
  for (Index k = 0; k < step.size(); ++k) logs[kernel.used()[k]] -= step[k];
  // Data that are fitted exactly would take every weight to 0.
  const double least = std::max(logs.head(kWeights).maxCoeff() - kWidestRatio, -28.0);
  for (const Index place : kernel.used()) {
    if (place < kWeights) logs[place] = std::max(logs[place], least);
  }
  return {kernel.axes(), logs};
}

// A step that is too long or does not gain is damped, as in Levenberg and Marquardt's method.
Kernel likeliest_kernel(Kernel kernel, const Objective& objective, int steps) {
  for (int step = 0; step < steps; ++step) {
    const Score score = objective.at(kernel, true);
    double gain = 0;
    double damping = 1e-3;
    for (int tries = 0; tries < 4 && gain <= 0 && damping < 1e12; damping *= 3) {
      Matrix curvature = to_matrix(score.information.view());
      curvature.diagonal().array() += damping;
      const Vector change = solve_positive(curvature, score.slopes);
      if (!(change.cwiseAbs().maxCoeff() <= kLongestStep)) continue;
      if (change.dot(score.slopes) < kSettled) return kernel;
      Kernel trial = stepped(kernel, change);
      gain = score.loss - objective.at(trial, false).loss;
      if (gain > 0) kernel = std::move(trial);
      damping = 3 * std::max(damping, 1.0);
      ++tries;
    }
    if (!(gain > kSettled)) break;
  }
  return kernel;
}

// Changes to the logarithms of a kernel's weights, a column each, and their shares of the
// posterior.
struct Trials {
  Matrix changes;
  Vector shares;
};

// They come from the same numbers each time, so the result moves smoothly with the data.
Trials weighed_trials(const Kernel& kernel, const Objective& objective, const Vector& centre,
                      const Matrix& root) {
  Trials trials{Matrix(centre.size(), kTrials), Vector(kTrials)};
  Stream stream({4}, 0);
  Vector normals;
  for (Index k = 0; k < kTrials; ++k) {
    // They come in opposite pairs, and every other pair reaches twice as far.
    const double reach = k % 4 == 0 ? 1 : 2;
    normals = k % 2 == 0 ? Vector(reach * normal_vector(centre.size(), stream)) : Vector(-normals);
    const double density = std::exp(-normals.squaredNorm() / 2) +
                           std::exp(-normals.squaredNorm() / 8) / std::pow(2, centre.size());
    const Vector change = centre + times(root, normals);
    trials.changes.col(k) = change;
    trials.shares[k] = -objective.at(stepped(kernel, -change), false).loss - std::log(density);
  }
  trials.shares = (trials.shares.array() - log_total(trials.shares)).exp();
  return trials;
}

// A kernel is linear in its weights, so at their posterior means it is the posterior's mean kernel,
// and kriging with it is the best linear prediction. The likeliest weights instead leave out any
// kind of curve that a short series does not prove, and forecasts from them are too sure.
Kernel mean_kernel(const Kernel& kernel, const Objective& objective, Index weights) {
  Matrix precision =
      to_matrix(objective.at(kernel, true).information.view()).topLeftCorner(weights, weights);
  precision.diagonal().array() += 1e-2;
  const InverseRoot spread = inverse_root(precision);
  if (!spread.exists()) return kernel;
  const Trials first = weighed_trials(kernel, objective, Vector::Zero(weights), spread.root);
  const Trials second =
      weighed_trials(kernel, objective, times(first.changes, first.shares), spread.root);
  const Vector means = (times(first.changes.array().exp(), first.shares) +
                        times(second.changes.array().exp(), second.shares)) /
                       2;
  return means.allFinite() ? stepped(kernel, -means.array().log()) : kernel;
}

}  // namespace

Kernel learnt_kernel(const Kernel& start, const KernelPrior& prior, const KernelData& data,
                     const ScoringRules& rules, const Runtime& runtime) {
  const Index weights = std::count_if(start.used().begin(), start.used().end(),
                                      [](Index place) { return place < kWeights; });
  const double values = data.weight * static_cast<double>(data.sheets.size() * data.values.cols);
  const bool is_doubtful =
      values <= kFewValues && start.axes()[0].span <= kShortSpan && start.axes()[1].span == 0;
  if (rules.averages && !is_doubtful) return start;
  const Objective objective(start, prior, data, rules, runtime);
  const Kernel likeliest = likeliest_kernel(start, objective, rules.steps);
  return rules.averages ? mean_kernel(likeliest, objective, weights) : likeliest;
}

}  // namespace qb::ordered
