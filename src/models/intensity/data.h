// The counts or powers that a model is fitted to, and its factors as a pass reads them.
#pragma once

#include <optional>

#include "data/cells.h"
#include "math/sparse_lines.h"

namespace qb::intensity {

// On a cluster each process has some of the rows.
struct Data {
  Cells visited;  // all that are observed, or with `skips_zeros` those that are not 0
  std::optional<Cells> holes;
  bool skips_zeros;
  std::vector<Index> heavy;  // columns whose skipped zeros still get their exact weights
  std::vector<int> batch;    // of each row, from 0; empty if there are none

  // Of each line, up to a constant: what the prior expects of its entries.
  std::array<Vector, 2> sizes;
  std::array<double, 2> total_sizes;  // over all the processes
  bool floats;
};

// A table that a pass reads, with a copy in single precision if it is to read floats.
class Operand {
 public:
  void reshape(Index lines, Index cols, bool floats);

  // Brings the copy of some rows up to date.
  void publish(Range lines, Isa isa);

  Table& table() { return table_; }
  const Table& table() const { return table_; }

  template <class Number>
  Rows<Number> rows() const {
    if constexpr (std::is_same_v<Number, float>) {
      return {floats_.data(), float_stride_};
    } else {
      return {table_.row(0), table_.stride()};
    }
  }

 private:
  Table table_;
  Buffer<float> floats_;
  Index float_stride_ = 0;
};

// A side's entries, as a pass sees them.
struct View {
  const Operand* geometric;
  const Operand* mean;
};

}  // namespace qb::intensity
