#include "models/completion/side.h"

#include "math/gaussian_batch.h"

namespace qb::completion {

Side::Side(Index size, Index dimension)
    : moments_(size, packed_size(dimension + 1)),
      total_(Matrix::Zero(dimension + 1, dimension + 1)) {
  for (Index i = 0; i < size; ++i) moments_(i, moments_.cols() - 1) = 1;
  total_(dimension, dimension) = static_cast<double>(size);
}

const Table& Side::moments(const Runtime& runtime) {
  if (pending_.size() == 0) return moments_;
  const Index order = pending_.rows();
  const bool in_place = order == pending_.cols();
  Table resized = in_place ? Table() : Table(size(), packed_size(order));
  Table& target = in_place ? moments_ : resized;
  runtime.for_each(split_evenly(size(), order * pending_.size(), 8 * kMaxLanes), [&](Range rows) {
    transform_packed(moments_, rows, view_of(pending_), target, runtime.isa());
  });
  if (!in_place) moments_ = std::move(resized);
  pending_.resize(0, 0);
  return moments_;
}

Table Side::means(const Runtime& runtime) {
  const Index order = pending_.size() == 0 ? dimension() + 1 : pending_.cols();
  Table stored(moments_.view().col_range({moments_.cols() - order, moments_.cols()}));
  return pending_.size() == 0 ? stored : times(stored, pending_.transpose(), runtime);
}

void Side::transform(const Matrix& map) {
  total_ = product(product(map, total_), map.transpose());
  pending_ = pending_.size() == 0 ? map : product(map, pending_);
}

void Side::fill(Index first, const Table& values, const Runtime& runtime) {
  moments(runtime);
  const Index d = dimension();
  const Blocks blocks = split_evenly(size(), 8 * moments_.cols());
  const Vector total = runtime.sum(blocks, Vector::Zero(moments_.cols()).eval(), [&](Range rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      double* mean = moments_.row(i) + packed_size(d);
      std::copy_n(values.row(i), values.cols(), mean + first);
      for (Index l = first; l < first + values.cols(); ++l) {
        for (Index k = 0; k < d; ++k) moments_(i, packed_at(l, k)) = mean[l] * mean[k];
      }
    }
    return sum_rows(moments_, rows);
  });
  total_ = unpack(total.data(), d + 1);
}

Table& Side::begin_update() {
  pending_.resize(0, 0);
  return moments_;
}

}  // namespace qb::completion
