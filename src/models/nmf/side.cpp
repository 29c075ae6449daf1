#include "models/nmf/side.h"

namespace qb::nmf {

void Side::transform(const Matrix& map, const Runtime& runtime) {
  means = times(means, map, runtime);
  variances = times(variances, map.cwiseAbs2(), runtime);
  summarise(runtime);
}

void Side::stretch(const Vector& factors, const Runtime& runtime) {
  runtime.for_each(split_evenly(size(), 8 * rank()), [&](Range rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      row_of(means, i).array() *= factors.array();
      if (uncertain) row_of(variances, i).array() *= factors.array().square();
    }
  });
  for (Index l = 0; l < rank(); ++l) gram.col(l).array() *= factors[l] * factors.array();
  for (Index l = 0; l < rank(); ++l) {
    sums[l].sum *= factors[l];
    sums[l].squares *= factors[l] * factors[l];
    if (uncertain) cost -= sums[l].count * std::log(factors[l]);
  }
}

void Side::summarise(const Runtime& runtime) {
  gram = cross_product(means, means, runtime);
  gram.diagonal() += sum_rows(variances, {0, size()});
  const Vector totals = sum_rows(means, {0, size()});
  sums.resize(rank());
  for (Index l = 0; l < rank(); ++l) sums[l] = {static_cast<double>(size()), totals[l], gram(l, l)};
}

}  // namespace qb::nmf
