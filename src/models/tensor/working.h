// A tensor's cells as a sweep sees them. Under a likelihood that is not Gaussian these are its
// sites (models/completion/sites.h), for which the first two modes are the rows and the columns.
#pragma once

#include "models/completion/sites.h"
#include "models/tensor/slices.h"

namespace qb::tensor {

// For each slice of each mode, the packed second moments of its `columns` entries and 1.
struct Entries {
  const std::vector<Table>& moments;
  Index columns;
};

// In the order of a mode's cells.
Buffer<double> cell_means(const Tensor& cells, int mode, const Entries& entries,
                          const Runtime& runtime);

// In the order of the first mode. Without `variances` they are left at 0.
completion::Predictors predictors(const Tensor& cells, const Entries& entries, bool variances,
                                  const Runtime& runtime);

class Working {
 public:
  // The cells as they are.
  explicit Working(const Tensor& cells) : cells_(&cells) {}

  Working(const Tensor& cells, const completion::Sites& sites, const Runtime& runtime);

  // Each is in the order of the mode, and null weights stand for ones.
  const double* values(int mode) const {
    return values_.empty() ? (*cells_)[mode].value.data() : values_[mode].data();
  }
  const double* weights(int mode) const {
    return weights_.empty() ? (*cells_)[mode].weights() : weights_[mode].data();
  }

  // As in Sites.
  double precision() const { return precision_; }
  double remainder() const { return remainder_; }

 private:
  const Tensor* cells_;
  std::vector<Buffer<double>> values_;
  std::vector<Buffer<double>> weights_;
  double precision_ = 1;
  double remainder_ = 0;
};

}  // namespace qb::tensor
