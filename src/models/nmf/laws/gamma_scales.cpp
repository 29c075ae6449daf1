// Scales with h(s) proportional to s^(shape - 1) exp(-rate s).
#include "models/nmf/prior.h"

namespace qb::nmf {
namespace {

class GammaScales : public ScaleLaw {
 public:
  explicit GammaScales(const Parameters& given)
      : shape_(given.number("shape")), rate_(given.number("rate")) {}

  double include(ScaleDensity& density) const override {
    density.power += shape_ - 1;
    density.linear += rate_;
    return shape_ * std::log(rate_) - std::lgamma(shape_);
  }

 private:
  double shape_;
  double rate_;
};

const bool kGammaScales = Registry<ScaleLaw>::add<GammaScales>("gamma");

}  // namespace
}  // namespace qb::nmf
