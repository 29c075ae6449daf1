// How likely each of a mixture's components is to have made a point.
#pragma once

#include "models/stream/conjugate.h"

namespace qb::stream {

// The columns that vary, and how they are standardised.
struct Frame {
  std::vector<Index> columns;
  Vector centres;
  Vector scales;
};

class Classifier {
 public:
  Classifier(Frame frame, const std::vector<Component>& components);

  Index count() const { return static_cast<Index>(parts_.size()); }

  // Calls `use(row, log_weights)` for each of the rows, on the calling thread.
  template <class Use>
  void each(const MatrixView& x, Range rows, const Use& use) const {
    Vector point(frame_.centres.size());
    Vector gap(point.size());
    Vector weights = Vector::Zero(count());
    for (Index i = rows.begin; i < rows.end; ++i) {
      for (Index j = 0; j < point.size(); ++j) {
        point[j] = (x(i, frame_.columns[j]) - frame_.centres[j]) / frame_.scales[j];
      }
      for (Index c = 0; c < count(); ++c) weights[c] = log_weight(parts_[c], point, gap);
      use(i, weights);
    }
  }

  Index work_per_row() const { return count() * (40 + packed_size(frame_.centres.size())); }

 private:
  struct Part {
    double log_height;
    double freedom;
    Vector centre;
    Matrix root;  // upper triangular
  };

  static double log_weight(const Part& part, const Vector& point, Vector& gap);

  Frame frame_;
  std::vector<Part> parts_;
};

}  // namespace qb::stream
