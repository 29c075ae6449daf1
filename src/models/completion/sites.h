// A likelihood that is not Gaussian stands in each sweep as a Gaussian "site" at every cell: a
// working value with a weight. VB matches its slope and curvature at the present posterior, and the
// sampler draws a latent variable that makes it exact.
#pragma once

#include <optional>

#include "models/completion/thresholds.h"

namespace qb::completion {

// The random stream of the latent variables, within a sweep.
constexpr std::uint64_t kLatentBlock = 6;

// In the order of the rows.
struct Sites {
  Buffer<double> values;
  Buffer<double> weights;  // the cells' own are part of them; empty stands for ones
  double precision = 1;    // which each weight multiplies
  double remainder = 0;    // the loss, less the sites' own
};

// What a sweep does with the parameters of the likelihood.
struct Learning {
  double alpha;
  Take take;
  bool shared;  // if not, only those of the rows move
};

// A likelihood with the present values of the parameters that it learns. With thresholds it is the
// logistic. Runtimes below merge sums over the rows.
struct Response {
  std::shared_ptr<const Likelihood> likelihood;
  Vector nuisance;
  NormalPrior prior;
  std::optional<Thresholds> thresholds;

  bool overshoots() const { return !likelihood->site_is_bound(); }

  // Under a log link the offsets and the noise take many sweeps to find each other, and components
  // that started sooner would take the offsets' place.
  int sweeps_for_offsets(int usual) const { return likelihood->has_log_link() ? 20 : usual; }

  Sites sites(const Predictors& at, double alpha, const Take& take, const Runtime& runtime) const;

  // A step of Newton's method, or a draw.
  void learn(const Predictors& at, const Learning& how, const Runtime& runtime);

  double objective() const {
    return prior.penalty(nuisance) + (thresholds ? thresholds->objective() : 0);
  }

  // `nuisance`, or the thresholds' mean log gaps and then the variances of the spreads and the
  // gaps.
  Vector parameters() const;

  void archive(Archive& archive);

 private:
  Evaluate form(const Take& take, Isa isa) const;
  double loss(const Predictors& at, const Vector& values, const Take& take,
              const Runtime& runtime) const;
  void step_nuisance(const Predictors& at, double alpha, const Runtime& runtime);
  void draw_nuisance(const Predictors& at, const Learning& how, const Runtime& runtime);
};

}  // namespace qb::completion
