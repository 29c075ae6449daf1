// A dense matrix in single precision, laid out for fast products with narrow tables.
#pragma once

#include "math/table.h"

namespace qb {

class Panels {
 public:
  // Holds a times `factor`.
  Panels(const MatrixView& a, double factor, const Runtime& runtime);

  // out = a b, to about seven digits.
  void multiply(const Table& b, Table& out, const Runtime& runtime) const;

 private:
  Index rows_;
  Index cols_;
  Buffer<float> values_;  // a few rows at a time, column by column
};

}  // namespace qb
