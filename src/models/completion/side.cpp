#include "models/completion/side.h"

#include "math/gaussian_batch.h"

namespace qb::completion {

Side::Side(Index size, Index dimension, Vector prior_weights)
    : moments_(size, packed_size(dimension + 1)),
      prior_weights_(std::move(prior_weights)),
      total_(Matrix::Zero(dimension + 1, dimension + 1)) {
  for (Index i = 0; i < size; ++i) moments_(i, moments_.cols() - 1) = 1;
}

const Table& Side::moments(const Runtime& runtime) {
  if (pending_.size() > 0) transform_packed(moments_, pending_, runtime);
  pending_.resize(0, 0);
  return moments_;
}

Table Side::means(const Runtime& runtime) {
  const Index order = pending_.size() == 0 ? dimension() + 1 : pending_.cols();
  Table stored;
  stored.reshape_unset(size(), order);
  runtime.for_each(split_evenly(size(), 8 * order + 64), [&](Range rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      const double* mean = moments_.row(i) + moments_.cols() - order;
      std::fill(std::copy_n(mean, order, stored.row(i)), stored.row(i + 1), 0.0);
    }
  });
  if (pending_.size() == 0) return stored;
  return times(stored, pending_.transpose(), runtime);
}

void Side::transform(const Matrix& map) {
  total_ = product(product(map, total_), map.transpose());
  pending_ = pending_.size() == 0 ? map : product(map, pending_);
}

void Side::fill(Index first, const Table& values, const Runtime& runtime) {
  moments(runtime);
  const Index d = dimension();
  runtime.for_each(split_evenly(size(), 8 * moments_.cols()), [&](Range rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      double* mean = moments_.row(i) + packed_size(d);
      std::copy_n(values.row(i), values.cols(), mean + first);
      for (Index l = first; l < first + values.cols(); ++l) {
        for (Index k = 0; k < d; ++k) moments_(i, packed_at(l, k)) = mean[l] * mean[k];
      }
    }
  });
  add_up(runtime);
}

void Side::add_up(const Runtime& runtime) {
  const Vector zeros = Vector::Zero(moments_.cols());
  Vector total = runtime.sum(split_evenly(size(), 2 * moments_.cols()), zeros, [&](Range rows) {
    Vector part = zeros;
    for (Index i = rows.begin; i < rows.end; ++i)
      part += weight_of(prior_weights_, i) * row_of(moments_, i);
    return part;
  });
  merge(total, runtime);
  total_ = unpack(total.data(), dimension() + 1);
}

Table& Side::begin_update() {
  pending_.resize(0, 0);
  return moments_;
}

void Side::archive(Archive& archive, int axis, bool with_table) {
  archive("total", total_)("pending", pending_)("drawn", drawn_);
  if (with_table) archive.lines("moments", axis, moments_);
}

}  // namespace qb::completion
