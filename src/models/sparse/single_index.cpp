#include "models/sparse/single_index.h"

#include <numeric>
#include <stdexcept>

#include "models/sparse/basis.h"

namespace qb::sparse {
namespace {

// Of each kind in a sweep.
constexpr int kJumps = 12;

// How well theta is known varies with the data, so each proposal takes one of these sizes.
constexpr std::array<double, 4> kSteps{1, 0.3, 0.08, 0.02};

Vector random_step(Index size, Stream& stream) {
  const double step = kSteps[stream.below(kSteps.size())];
  return step * normal_vector(size, stream);
}

// The log of that law's density over the prior's.
double log_step_ratio(const Vector& theta) {
  Vector logs(kSteps.size());
  for (Index k = 0; k < logs.size(); ++k) {
    logs[k] = -static_cast<double>(theta.size()) * std::log(kSteps[k]) -
              theta.squaredNorm() * (1 / (kSteps[k] * kSteps[k]) - 1) / 2;
  }
  return log_total(logs) - std::log(logs.size());
}

}  // namespace

SingleIndex::SingleIndex(const Problem& problem)
    : problem_(problem),
      response_(problem),
      terms_(problem.rows(), kLinkTerms + 2),
      link_(Vector::Zero(kLinkTerms)) {
  for (Index v = 0; v < static_cast<Index>(problem.variables.size()); ++v) {
    if (problem.variables[v].kept) parts_.push_back({v, Vector::Ones(problem.variables[v].width)});
  }
  kept_ = static_cast<Index>(parts_.size());
}

Vector SingleIndex::contribution(const Part& part) const {
  std::vector<Index> columns(part.theta.size());
  std::iota(columns.begin(), columns.end(), problem_.variables[part.variable].first);
  return problem_.columns.times(columns, part.theta);
}

bool SingleIndex::holds(Index variable) const {
  return std::any_of(parts_.begin(), parts_.end(),
                     [&](const Part& part) { return part.variable == variable; });
}

SingleIndex::LinkFit SingleIndex::fit_link(Vector index) {
  const auto n = static_cast<double>(problem_.rows());
  const Evidence evidence = response_.evidence();
  LinkFit fit;
  fit.index = std::move(index);
  fit.log_evidence = evidence(response_.total());
  const double spread = fit.index.norm() / std::sqrt(n);
  // What is left when the last variable is dropped is rounding.
  if (spread < 1e-9) return fit;
  fit.spread = spread;
  for (Index i = 0; i < problem_.rows(); ++i) {
    link_terms(fit.index[i] * (1 / spread), terms_.row(i));
    terms_(i, kLinkTerms) = response_.centred()(0, i);
    terms_(i, kLinkTerms + 1) = 1;
  }
  Table sums(kLinkTerms, kLinkTerms + 2);
  multiply_add(terms_.view().col_range({0, kLinkTerms}).transposed(), terms_, sums, problem_.isa);
  const Matrix all = to_matrix(sums.view());
  fit.cross = all.col(kLinkTerms);
  fit.means = all.col(kLinkTerms + 1) / n;
  fit.gram = all.leftCols(kLinkTerms) - n * outer_product(fit.means, fit.means);
  Matrix ridged = fit.gram;
  ridged.diagonal().array() += response_.ridge();
  const InverseRoot inverse = inverse_root(ridged);
  if (!inverse.exists()) throw std::range_error("the terms of the link are singular");
  const Vector whitened = transposed_times(inverse.root, fit.cross);
  fit.log_shares.resize(most_terms_);
  double left = response_.total();
  double volume = 1;
  for (Index t = 0; t < most_terms_; ++t) {
    left = std::max(left - whitened[t] * whitened[t], 1e-14 * response_.total());
    volume *= inverse.root(t, t) * std::sqrt(response_.ridge());
    fit.log_shares[t] = log_terms_prior(t + 1, kLinkTerms) + std::log(volume) + evidence(left);
  }
  fit.log_evidence = log_total(fit.log_shares);
  return fit;
}

bool SingleIndex::accept(const Vector& change, double log_odds, Stream& stream) {
  LinkFit next = fit_link(now_.index + change);
  if (std::log(stream.uniform()) > next.log_evidence - now_.log_evidence + log_odds) return false;
  now_ = std::move(next);
  return true;
}

Index SingleIndex::propose_variable(Stream& stream) const {
  return std::upper_bound(cumulative_.begin(), cumulative_.end() - 1, stream.uniform()) -
         cumulative_.begin();
}

double SingleIndex::log_birth_odds(const Part& part, Index size) const {
  return std::log(problem_.entry_odds(size) /
                  (static_cast<double>(size + 1) * chances_[part.variable])) -
         log_step_ratio(part.theta);
}

void SingleIndex::add(Stream& stream) {
  const Index variable = propose_variable(stream);
  if (free_parts() == problem_.ceiling || holds(variable)) return;
  Part part{variable, random_step(problem_.variables[variable].width, stream)};
  if (accept(contribution(part), log_birth_odds(part, free_parts()), stream)) {
    parts_.push_back(std::move(part));
  }
}

void SingleIndex::drop(Stream& stream) {
  if (free_parts() == 0) return;
  const auto part = parts_.begin() + kept_ + stream.below(free_parts());
  if (accept(-contribution(*part), -log_birth_odds(*part, free_parts() - 1), stream)) {
    parts_.erase(part);
  }
}

void SingleIndex::exchange(Stream& stream) {
  if (free_parts() == 0) return;
  Part& part = parts_[kept_ + stream.below(free_parts())];
  const Index variable = propose_variable(stream);
  if (holds(variable) || problem_.variables[variable].width != part.theta.size()) return;
  Part other{variable, (stream.uniform() < 0.5 ? -1.0 : 1.0) * part.theta};
  const double log_odds = std::log(chances_[part.variable] / chances_[variable]);
  if (accept(contribution(other) - contribution(part), log_odds, stream)) part = std::move(other);
}

void SingleIndex::nudge(Part& part, Stream& stream) {
  const Part step{part.variable, random_step(part.theta.size(), stream)};
  const double log_odds = -step.theta.dot(part.theta + step.theta / 2);
  if (accept(contribution(step), log_odds, stream)) part.theta += step.theta;
}

// Draws theta's length from its prior, and fits afresh: the slab and any latent values have moved.
void SingleIndex::restart(Stream& stream) {
  double entries = 0;
  double squares = 0;
  for (const Part& part : parts_) {
    entries += static_cast<double>(part.theta.size());
    squares += part.theta.squaredNorm();
  }
  const double stretch = parts_.empty() ? 1 : std::sqrt(2 * stream.gamma(entries / 2) / squares);
  Vector index = Vector::Zero(problem_.rows());
  for (Part& part : parts_) {
    part.theta *= stretch;
    index += contribution(part);
  }
  now_ = fit_link(std::move(index));
}

Draw SingleIndex::draw_link(Stream& stream) {
  const Index terms =
      now_.spread > 0 ? 1 + stream.by_log_weight(now_.log_shares.data(), most_terms_) : 0;
  Draw draw;
  draw.coefficients =
      response_.draw(now_.gram.topLeftCorner(terms, terms), now_.cross.head(terms), stream);
  Coefficients& found = draw.coefficients;
  link_.setZero();
  link_.head(terms) = found.drawn;
  found.intercept -= now_.means.head(terms).dot(found.drawn);
  std::vector<double> theta;
  for (const Part& part : parts_) {
    for (Index t = 0; t < part.theta.size(); ++t) {
      draw.columns.push_back(problem_.variables[part.variable].first + t);
      theta.push_back(now_.spread > 0 ? part.theta[t] / now_.spread : 0);
    }
  }
  found.mean = found.drawn =
      Eigen::Map<const Vector>(theta.data(), static_cast<Index>(theta.size()));
  draw.link = link_;
  draw.size = static_cast<Index>(parts_.size());
  draw.slab = response_.slab();
  return draw;
}

Draw SingleIndex::sweep(const SweepKey& key) {
  Stream stream(key, 0);
  // A link that is free from the start bends to fit a wrong index, and then traps it.
  most_terms_ = key.sweep < 20 ? 2 : kLinkTerms;
  restart(stream);
  for (int jump = 0; jump < kJumps; ++jump) {
    stream.uniform() < 0.5 ? add(stream) : drop(stream);
    if (jump % 3 == 0) exchange(stream);
    if (!parts_.empty()) nudge(parts_[stream.below(kept_ + free_parts())], stream);
  }
  for (Part& part : parts_) nudge(part, stream);
  Draw draw = draw_link(stream);
  const double scale = now_.spread > 0 ? 1 / now_.spread : 0;
  const auto predict = [&](double index) {
    return draw.coefficients.intercept + link_value(scale * index, link_.data());
  };
  for (Index k = 0; k < kWatched; ++k) {
    draw.predictions[k] = predict(now_.index[watched_row(k, problem_.rows())]);
  }
  if (problem_.binary) response_.draw_latents(now_.index.unaryExpr(predict), stream);
  return draw;
}

// By score tests: of each column times the link's slope or, with no link yet, of it and its square.
Vector SingleIndex::survey(const Runtime& runtime) {
  const Index n = problem_.rows();
  Eigen::ArrayXd residuals = row_of(response_.centred(), 0);
  Eigen::ArrayXd slopes = Eigen::ArrayXd::Ones(n);
  for (Index i = 0; i < n && now_.spread > 0; ++i) {
    const double index = now_.index[i] / now_.spread;
    residuals[i] -= link_value(index, link_.data());
    slopes[i] = link_value(index + 0.1, link_.data()) - link_value(index - 0.1, link_.data());
  }
  residuals -= residuals.mean();
  const auto score = [&](const Eigen::ArrayXd& direction) {
    return std::pow((direction * residuals).sum(), 2) /
           ((direction - direction.mean()).square().sum() * residuals.square().mean() + 1e-9);
  };
  const auto count = static_cast<Index>(problem_.variables.size());
  const double odds = problem_.entry_odds(0) * static_cast<double>(free_parts() + 1);
  Vector promise(count);
  runtime.for_each(split_evenly(count, 10 * n), [&](Range block) {
    Eigen::ArrayXd values(n);
    for (Index v = block.begin; v < block.end; ++v) {
      double best = 0;
      for (Index t = 0; t < problem_.variables[v].width; ++t) {
        problem_.columns.read(problem_.variables[v].first + t, values.data());
        best =
            std::max({best, score(values * slopes), now_.spread > 0 ? 0 : score(values.square())});
      }
      promise[v] = holds(v) ? 1 : 1 / (1 + std::exp(-best / 2) / std::min(odds, 1.0));
    }
  });
  return promise;
}

void SingleIndex::steer(const Vector& promise) {
  chances_ = promise.array() + (promise.sum() / 3 + 1e-9) / static_cast<double>(promise.size());
  chances_ /= chances_.sum();
  cumulative_.resize(chances_.size());
  std::partial_sum(chances_.data(), chances_.data() + chances_.size(), cumulative_.begin());
}

}  // namespace qb::sparse
