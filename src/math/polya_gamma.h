// The Polya-Gamma law, given which a logistic likelihood is Gaussian.
#pragma once

#include "math/random.h"

namespace qb {

// An exact draw of PG(1, tilt), by Polson, Scott and Windle (2013). PG(n, tilt) is a sum of n.
double polya_gamma(double tilt, Stream& stream);

}  // namespace qb
