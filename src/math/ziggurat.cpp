#include "math/ziggurat.h"

#include <array>

namespace qb {
namespace {

// Layers of equal area cover exp(-x^2 / 2). The lowest also stands for the tail.
class Ziggurat {
 public:
  Ziggurat() {
    edges_[0] = kArea / height(kTail);
    edges_[1] = kTail;
    for (int k = 1; k + 1 < kLayers; ++k) {
      edges_[k + 1] = std::sqrt(-2 * std::log(height(edges_[k]) + kArea / edges_[k]));
    }
  }

  // One uniform's first bits pick the layer, and the rest a place along it.
  double draw(Stream& stream) const {
    while (true) {
      const double spread = kLayers * stream.uniform();
      const int layer = static_cast<int>(spread);
      const double x = (2 * (spread - layer) - 1) * edges_[layer];
      if (std::abs(x) < edges_[layer + 1]) return x;
      if (layer == 0) return std::copysign(tail(stream), x);
      const double low = height(edges_[layer]);
      if (low + stream.uniform() * (height(edges_[layer + 1]) - low) < height(x)) return x;
    }
  }

 private:
  static constexpr int kLayers = 256;
  static constexpr double kTail = 3.6541528853610088;
  static constexpr double kArea = 0.004928673233974658;

  static double height(double x) { return std::exp(-x * x / 2); }

  static double tail(Stream& stream) {
    while (true) {
      const double beyond = -std::log(stream.uniform()) / kTail;
      if (-2 * std::log(stream.uniform()) > beyond * beyond) return kTail + beyond;
    }
  }

  std::array<double, kLayers + 1> edges_{};
};

}  // namespace

void fill_with_normals(std::vector<double>& values, Stream& stream) {
  static const Ziggurat ziggurat;
  for (double& value : values) value = ziggurat.draw(stream);
}

}  // namespace qb
