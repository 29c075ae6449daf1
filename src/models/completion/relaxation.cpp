#include "models/completion/relaxation.h"

namespace qb::completion {

Matrix RelaxedCoefficients::draw(const Covariates& covariates, const Vector& precision,
                                 double correlation, Stream& stream) {
  Matrix deviates(covariates.count(), precision.size());
  for (Index k = 0; k < deviates.size(); ++k) deviates(k) = stream.normal();
  if (deviates_.rows() == deviates.rows() && deviates_.cols() == deviates.cols()) {
    deviates = correlation * deviates_ + std::sqrt(1 - correlation * correlation) * deviates;
  }
  return covariates.from_deviates(deviates, precision);
}

}  // namespace qb::completion
