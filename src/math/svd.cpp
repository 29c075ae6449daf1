#include "math/svd.h"

#include "math/product.h"
#include "math/random.h"

namespace qb {
namespace {

// Makes the columns of x orthonormal. Returns x's singular values and right vectors.
Spectrum orthonormalise(Table& x, const Runtime& runtime) {
  Spectrum gram = symmetric_spectrum(cross_product(x, x, runtime));
  Matrix whitening = gram.vectors;
  const double negligible = gram.values.size() > 0 ? 1e-13 * gram.values[0] : 0;
  for (Index l = 0; l < gram.values.size(); ++l) {
    const bool resolved = gram.values[l] > negligible;
    gram.values[l] = resolved ? std::sqrt(gram.values[l]) : 0;
    whitening.col(l) *= resolved ? 1 / gram.values[l] : 0;
  }
  x = times(x, whitening, runtime);
  return gram;
}

}  // namespace

Svd truncated_svd(const LinearMap& map, Index count, int passes, const Runtime& runtime) {
  Svd svd{Table(map.rows, count), Vector::Zero(count), Table(map.cols, count)};
  Stream stream(SweepKey{}, 0);
  for (Index j = 0; j < map.cols; ++j) {
    for (Index l = 0; l < count; ++l) svd.v(j, l) = stream.uniform() - 0.5;
  }
  Spectrum right;
  for (int pass = 0; pass < passes; ++pass) {
    map.apply(svd.v, svd.u);
    orthonormalise(svd.u, runtime);
    map.apply_transposed(svd.u, svd.v);
    merge(svd.v, runtime);
    right = orthonormalise(svd.v, runtime.over(1));
  }
  svd.u = times(svd.u, right.vectors, runtime);
  svd.values = right.values;
  return svd;
}

Svd product_svd(const MatrixView& left, const MatrixView& right, Index count, int passes,
                const Runtime& runtime) {
  const auto through = [&runtime](const MatrixView& outer, const MatrixView& inner) {
    return [&runtime, outer, inner](const Table& x, Table& out) {
      Table between;
      multiply(inner.transposed(), x, between, runtime);
      multiply(outer, between, out, runtime);
    };
  };
  return truncated_svd({left.rows, right.rows, through(left, right), through(right, left)}, count,
                       passes, runtime);
}

}  // namespace qb
