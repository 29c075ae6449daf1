// The sites of expectation propagation, and a correction of the Gaussian that they make.
#pragma once

#include "inference/optimise.h"
#include "models/regression/model.h"

namespace qb::regression {

// A quadratic loss of a term's predictor, tempered and weighted. Holding its slope at a nearby
// `anchor` keeps its digits.
struct Site {
  double anchor = 0;
  double slope = 0;
  double curvature = 0;

  Site anchored(double at) const { return {at, slope + curvature * (at - anchor), curvature}; }

  // The share of a predictor's precision that is not the site's.
  double cavity_share(double variance) const { return 1 - curvature * variance; }

  // Swaps the site for its term, in a normal law of the predictor that is centred on the anchor.
  Tilt tilt(double response, double power, double variance) const {
    // Where one term alone sets its predictor, the cavity's share is lost to rounding.
    const double widened = variance / std::max(cavity_share(variance), 1e-10);
    return {response,           power,  anchor + widened * slope,
            std::sqrt(widened), anchor, std::sqrt(variance)};
  }

  // Once that tilt has its moments: the log of the factor by which the swap changes the law's mass.
  double log_swap(const Tilt& tilt) const {
    return tilt.log_mass + std::log(tilt.sd / tilt.guessed_sd) + std::pow(tilt.sd * slope, 2) / 2;
  }
};

struct Propagated {
  Gaussian posterior;
  Matrix precision;
  double log_evidence;
  Optimised run;
};

// Each site is right on its own. But where several terms cut the posterior off at the same place,
// as a rare covariate's do, each narrows it as if the others had not. So along each of a set of
// independent axes, this swaps all the sites that lie near it at once (after Cseke and Heskes
// 2011). The sites must be at a fixed point, and anchored at its mean.
void correct_along_axes(const Model& model, const std::vector<Site>& sites, const Vector& nuisance,
                        Propagated& fit, const Runtime& runtime);

}  // namespace qb::regression
