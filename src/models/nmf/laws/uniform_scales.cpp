// Scales that are uniform from 0 to `upper`.
#include "models/nmf/prior.h"

namespace qb::nmf {
namespace {

class UniformScales : public ScaleLaw {
 public:
  explicit UniformScales(const Parameters& given) : upper_(given.number("upper")) {}

  double include(ScaleDensity& density) const override {
    density.highest = std::log(upper_);
    density.lowest = std::min(density.lowest, density.highest - 1);
    return -density.highest;
  }

 private:
  double upper_;
};

const bool kUniformScales = Registry<ScaleLaw>::add<UniformScales>("uniform");

}  // namespace
}  // namespace qb::nmf
