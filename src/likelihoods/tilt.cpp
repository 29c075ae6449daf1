// The moments of a tilted law, for any smooth likelihood.
#include "likelihoods/likelihood.h"
#include "math/elementary.h"
#include "math/quadrature.h"

namespace qb {
namespace {

// Nodes whose losses are found at once.
constexpr Index kTiltNodes = 1024;

// A guess so poor that one node takes all the weight must not make a site infinitely sharp.
constexpr double kLeastTiltedVariance = 0.05;

// The nodes lie on the guess, and are weighed by the tilted density over the guess's. That ratio is
// nearly constant, however much narrower than its cavity the tilted law is.
struct Reweigh {
  template <Index W>
  QB_INLINE static void run(Tilt* tilt, const Rule* rule, double* losses) {
    using S = Simd<W>;
    using Vec = typename S::Vec;
    const double centre = (tilt->guessed_mean - tilt->mean) / tilt->sd;
    const double width = tilt->guessed_sd / tilt->sd;
    Vec peaks = Vec{} - HUGE_VAL;
    for (std::size_t k = 0; k < rule->nodes.size(); k += W) {
      const Vec z = *S::at(&rule->nodes[k]);
      const Vec standard = centre + width * z;
      const Vec log_ratio = 0.5 * (z * z - standard * standard) - tilt->power * *S::at(losses + k);
      peaks = log_ratio > peaks ? log_ratio : peaks;
      *S::at(losses + k) = log_ratio;
    }
    double peak = peaks[0];
    for (Index w = 1; w < W; ++w) peak = peaks[w] > peak ? peaks[w] : peak;
    Vec masses = {}, firsts = {}, seconds = {};
    for (std::size_t k = 0; k < rule->nodes.size(); k += W) {
      const Vec z = *S::at(&rule->nodes[k]);
      Vec weight = *S::at(losses + k) - peak;
      Elementary<W>::exp(&weight);
      weight *= *S::at(&rule->weights[k]);
      masses += weight;
      firsts += weight * z;
      seconds += weight * z * z;
    }
    const double mass = S::sum(&masses);
    const double mean = S::sum(&firsts) / mass;
    tilt->log_mass = peak + std::log(mass * width);
    tilt->shift = centre + width * mean;
    tilt->variance =
        width * width * std::max(S::sum(&seconds) / mass - mean * mean, kLeastTiltedVariance);
  }
};

}  // namespace

void Likelihood::tilt(std::vector<Tilt>& tilts, const Vector& nuisance, Isa isa) const {
  const double bend = sharpness(nuisance);
  std::vector<const Rule*> rules;
  for (std::size_t first = 0; first < tilts.size(); first += rules.size()) {
    rules.clear();
    Index count = 0;
    while (count < kTiltNodes && first + rules.size() < tilts.size()) {
      rules.push_back(&normal_rule(bend * tilts[first + rules.size()].guessed_sd));
      count += static_cast<Index>(rules.back()->nodes.size());
    }
    Terms nodes(count, nuisance);
    double* means = nodes.mean();
    double* responses = nodes.response();
    for (std::size_t k = 0; k < rules.size(); ++k) {
      const Tilt& one = tilts[first + k];
      responses = std::fill_n(responses, rules[k]->nodes.size(), one.response);
      for (const double z : rules[k]->nodes) *means++ = one.guessed_mean + one.guessed_sd * z;
    }
    evaluate(Form::point, nodes, isa);
    double* losses = nodes.value();
    for (std::size_t k = 0; k < rules.size(); ++k) {
      dispatch<Reweigh>(isa, &tilts[first + k], rules[k], losses);
      losses += rules[k]->nodes.size();
    }
  }
}

}  // namespace qb
