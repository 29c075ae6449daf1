// A pass over the cells of each line of one axis.
#pragma once

#include "models/intensity/exposure.h"

namespace qb::intensity {

// For some lines, the sums over their cells of w y / g and of w, each times a row of the other
// side.
struct LineSums {
  Range lines;
  Table gains;
  Table costs;
};

class Pass {
 public:
  explicit Pass(const Scene& scene) : scene_(scene) {}

  // Gives `use` the sums of the `summed` tables, on any thread, and adds up what it returns. Both
  // cover the rows of all the processes.
  double sum_lines(int axis, const View& summed, bool whitened,
                   const std::function<double(const LineSums&)>& use) const;

  Misfit misfit(int axis) const;

  // The sums of w y and of w M for each batch and column, with a row for each batch.
  std::array<Table, 2> batch_sums() const;

 private:
  Blocks blocks(int axis) const;

  Scene scene_;
};

}  // namespace qb::intensity
