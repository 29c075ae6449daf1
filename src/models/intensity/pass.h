// A pass over the cells of each line of one axis.
#pragma once

#include <optional>

#include "data/cells.h"
#include "math/sparse_lines.h"
#include "models/intensity/noise.h"

namespace qb::intensity {

// On a cluster each process has some of the rows.
struct Data {
  Cells visited;  // the non-zeros under Poisson noise, and otherwise all that are observed
  std::optional<Cells> holes;  // only under Poisson noise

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

// For some lines, the sums over their cells of w y / g and of w, each times a row of the other
// side.
struct LineSums {
  Range lines;
  Table gains;
  Table costs;
};

class Pass {
 public:
  Pass(const Data& data, const Noise& noise, const std::array<View, 2>& sides,
       const Runtime& runtime)
      : data_(data), noise_(noise), sides_(sides), runtime_(runtime) {}

  // Gives `use` the sums of the `summed` tables, on any thread, and adds up what it returns. Both
  // cover the rows of all the processes.
  double sum_lines(int axis, const View& summed, bool whitened,
                   const std::function<double(const LineSums&)>& use) const;

  Misfit misfit(int axis) const;

  // For each line, the sum of the table's rows over all its observed cells, zeros included.
  class Exposure {
   public:
    Exposure(const Data& data, int axis, const Table& table, const Runtime& runtime);
    void write(Index line, double* out) const;

   private:
    Vector totals_;
    Table missing_;
  };

 private:
  Blocks blocks(int axis) const;

  const Data& data_;
  const Noise& noise_;
  std::array<View, 2> sides_;
  const Runtime& runtime_;
};

}  // namespace qb::intensity
