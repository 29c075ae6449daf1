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
  if (diagonal_) expand(runtime);
  if (pending_.size() > 0) transform_packed(moments_, pending_, runtime);
  pending_.resize(0, 0);
  return moments_;
}

Table Side::means(const Runtime& runtime) {
  if (diagonal_) return times(moments_, pending_.transpose(), runtime);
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

Table Side::variances(const Runtime& runtime) {
  const Index d = dimension();
  if (diagonal_) {
    return times(variances_, pending_.topLeftCorner(d, variances_.cols()).cwiseAbs2().transpose(),
                 runtime);
  }
  moments(runtime);
  Table out(size(), d);
  for (Index i = 0; i < size(); ++i) {
    for (Index l = 0; l < d; ++l) {
      out(i, l) = moments_(i, packed_at(l, l)) - std::pow(updated_mean(i)[l], 2);
    }
  }
  return out;
}

void Side::transform(const Matrix& map) {
  total_ = product(product(map, total_), map.transpose());
  pending_ = pending_.size() == 0 ? map : product(map, pending_);
}

void Side::fill(Index first, const Table& values, const std::vector<double>& counts,
                const Runtime& runtime) {
  if (diagonal_) {
    fill_diagonal(first, values);
    return add_up_diagonal(counts, runtime);
  }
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
  diagonal_ = false;
  variances_ = Table();
  return moments_;
}

void Side::archive(Archive& archive, int axis, bool with_table) {
  archive("total", total_)("pending", pending_)("drawn", drawn_)("diagonal", diagonal_);
  if (with_table || diagonal_) archive.lines("moments", axis, moments_);
  if (!diagonal_) return;
  archive.lines("variances", axis, variances_);
  archive.each("products", sums_.products);
  archive.each("variance_sums", sums_.variances);
}

}  // namespace qb::completion
