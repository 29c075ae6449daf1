#include "models/ordered/scoring.h"

#include "math/product.h"

namespace qb::ordered {
namespace {

// The most that a step changes a logarithm, and the gain in nats at which steps end.
constexpr double kLongestStep = 2;
constexpr double kSettled = 0.3;

// No weight falls further below the largest, which keeps the covariances well conditioned.
constexpr double kWidestRatio = 21;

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

class Scorer {
 public:
  Scorer(const Kernel& kernel, const KernelData& data, Isa isa)
      : kernel_(kernel),
        data_(data),
        isa_(isa),
        count_(static_cast<Index>(kernel.used().size())),
        slope_(count_),
        score{0, Vector::Zero(count_), Table(count_, count_)} {}

  // `members` are a site's neighbours and then itself.
  void add(const std::vector<Index>& members, bool with_slopes) {
    const auto last = static_cast<Index>(members.size()) - 1;
    factorise(members);
    if (with_slopes) whiten_slopes(members);
    const double level = data_.levels != nullptr ? data_.levels[members[last]] : 1;
    std::array<double, kMostNeighbours + 1> white{};
    for (Index column = 0; column < data_.values.cols; ++column) {
      for (Index a = 0; a <= last; ++a) {
        const double value = data_.values(members[a], column) / std::sqrt(level);
        white[a] = (value - dot(root_.row(a), white.data(), a)) / root_(a, a);
      }
      score.loss += data_.weight * (std::log(root_(last, last)) + white[last] * white[last] / 2);
      if (!with_slopes) continue;
      const double excess = (1 - white[last] * white[last]) / std::sqrt(2.0);
      score.slopes += data_.weight * excess * row_of(turned_, last);
      for (Index a = 0; a < last; ++a) {
        score.slopes -= data_.weight * white[last] * white[a] * row_of(turned_, a);
      }
    }
    if (!with_slopes) return;
    multiply_add(turned_.view().row_range({0, last + 1}).transposed(), turned_, score.information,
                 isa_);
  }

 private:
  const Kernel& kernel_;
  const KernelData& data_;
  Isa isa_;
  Index count_;
  Vector slope_;
  Table root_{kMostNeighbours + 1, kMostNeighbours + 1};
  Table turned_{kMostNeighbours + 1, count_};

  void factorise(const std::vector<Index>& members) {
    for (Index a = 0; a < static_cast<Index>(members.size()); ++a) {
      const Site& site = data_.sheets[members[a]];
      double* row = root_.row(a);
      for (Index b = 0; b < a; ++b) {
        const double tie = kernel_(lag_between(site, data_.sheets[members[b]]));
        row[b] = (tie - dot(row, root_.row(b), b)) / root_(b, b);
      }
      const double own = kernel_({0, 0}) + site.noise * kernel_.nugget();
      row[a] = std::sqrt(std::max(own - dot(row, row, a), 1e-13 * own));
    }
  }

  // With L the root and v the last row of its inverse, L^-1 dK v for each parameter. The last row
  // is divided by the root of 2, so that the information is this table's cross product.
  void whiten_slopes(const std::vector<Index>& members) {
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

 public:
  Score score;
};

class Objective {
 public:
  Objective(const Kernel& start, const KernelPrior& prior, const KernelData& data,
            const ScoringRules& rules, const Runtime& runtime)
      : prior_(prior),
        data_(data),
        runtime_(runtime),
        places_(some_places(data.sheets.size(), rules.sites)),
        given_(conditionals(data.sheets, places_, {nullptr, &data.sheets}, start, rules.neighbours,
                            1e-7, runtime)),
        precision_(prior_precision(start.used())) {}

  Score at(const Kernel& kernel, bool with_slopes) const {
    const Blocks blocks = split_evenly(given_.size(), 40 * given_.width * given_.width + 40);
    const Score none = Scorer(kernel, data_, runtime_.isa()).score;
    Score total = runtime_.sum(blocks, none, [&](Range range) {
      Scorer scorer(kernel, data_, runtime_.isa());
      std::vector<Index> members;
      for (Index k = range.begin; k < range.end; ++k) {
        members.clear();
        given_.each(k, [&](Index place, double) { members.push_back(place); });
        members.push_back(places_[k]);
        scorer.add(members, with_slopes);
      }
      return scorer.score;
    });
    total.information *= data_.weight * static_cast<double>(data_.values.cols);
    total.information += Table(view_of(precision_));
    const Vector gaps = Vector::NullaryExpr(precision_.rows(), [&](Index k) {
      return kernel.logs()[kernel.used()[k]] - prior_.mean[kernel.used()[k]];
    });
    const Vector pull = precision_.lazyProduct(gaps);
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
    if (prior_.sd[0] > 0) precision -= shifted.lazyProduct(shifted.transpose()) / shifted.sum();
    return precision;
  }

  const KernelPrior& prior_;
  const KernelData& data_;
  const Runtime& runtime_;
  std::vector<Index> places_;
  Conditionals given_;
  Matrix precision_;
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

}  // namespace

// A step that is too long or does not gain is damped, as in Levenberg and Marquardt's method.
Kernel learnt_kernel(const Kernel& start, const KernelPrior& prior, const KernelData& data,
                     const ScoringRules& rules, const Runtime& runtime) {
  const Objective objective(start, prior, data, rules, runtime);
  Kernel kernel = start;
  for (int step = 0; step < rules.steps; ++step) {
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

}  // namespace qb::ordered
