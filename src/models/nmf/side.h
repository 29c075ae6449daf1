// One factor of NMF, U or V, with an independent posterior for each entry.
#pragma once

#include <vector>

#include "math/linear.h"
#include "models/nmf/prior.h"

namespace qb::nmf {

struct Side {
  Side(Index size, Index rank) : means(size, rank), variances(size, rank), sums(rank) {}

  Index size() const { return means.rows(); }
  Index rank() const { return means.cols(); }

  // Replaces x by x map. A variance is carried along as if the components were independent.
  void transform(const Matrix& map, const Runtime& runtime);

  // Multiplies each component by its factor, and its sums and the Gram matrix with it.
  void stretch(const Vector& factors, const Runtime& runtime);

  // Works out `gram` and `sums` from the tables, taking the entries' rates as 1.
  void summarise(const Runtime& runtime);

  void archive(Archive& archive) {
    archive("means", means)("variances", variances)("uncertain", uncertain);
    archive("gram", gram)("cost", cost).list("sums", sums, {});
  }

  Table means;
  Table variances;  // zero for a mode or a draw
  bool uncertain = false;
  Matrix gram;  // E x'x
  std::vector<EntrySums> sums;
  double cost = 0;  // minus the entropy, plus the objective's share of the entries' rates
};

}  // namespace qb::nmf
