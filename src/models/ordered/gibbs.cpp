#include "models/ordered/model.h"

namespace qb::ordered {

// A solve whose slope is perturbed by its own curvature's noise is a draw (Papandreou and Yuille
// 2010).
void Model::draw_sweep(Stream& stream, const Runtime& runtime) {
  constexpr Accuracy kExact{200, 1e-3};
  for (Index k = 0; k <= 2 * modes(); ++k) {
    blocks_[k].ridge.setZero();
    if (k >= modes()) blocks_[k].factorise(gram(k));
  }
  for (Index k = 0; k < (rank() > 0 ? modes() : 1); ++k) {
    blocks_[k].factorise(gram(k));
    Point pull = slope(with_linear_blocks(k), runtime);
    perturb(pull, stream, runtime);
    move(solve(pull, false, kExact, runtime));
  }
}

}  // namespace qb::ordered
