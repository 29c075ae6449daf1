#include "models/stream/classifier.h"

#include <stdexcept>

#include "math/special.h"

namespace qb::stream {

Classifier::Classifier(Frame frame, const std::vector<Component>& components)
    : frame_(std::move(frame)) {
  const auto d = static_cast<double>(frame_.centres.size());
  for (const Component& one : components) {
    const InverseRoot inverse = inverse_root(one.freedom * one.scale);
    if (!inverse.exists()) throw std::range_error("a cluster has no spread");
    const double log_height = std::log(one.size) + inverse.log_determinant +
                              log_gamma((one.freedom + d) / 2) - log_gamma(one.freedom / 2);
    parts_.push_back({log_height, one.freedom, one.centre, inverse.root});
  }
}

double Classifier::log_weight(const Part& part, const Vector& point, Vector& gap) {
  gap = point - part.centre;
  double distance = 0;
  for (Index j = 0; j < gap.size(); ++j) {
    const double along = dot(&part.root(0, j), gap.data(), j + 1);
    distance += along * along;
  }
  return part.log_height - (part.freedom + static_cast<double>(gap.size())) / 2 *
                               std::log1p(std::min(distance, 1e300));
}

}  // namespace qb::stream
