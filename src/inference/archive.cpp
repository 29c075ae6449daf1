#include "inference/archive.h"

#include <stdexcept>

namespace qb {

constexpr const char* kMismatch = "the checkpoint does not fit this problem";

void Archive::numbers(double* values, Index count) {
  if (!loading()) {
    state_.shared.insert(state_.shared.end(), values, values + count);
    return;
  }
  if (numbers_read_ + count > state_.shared.size()) throw std::length_error(kMismatch);
  std::copy_n(state_.shared.data() + numbers_read_, count, values);
  numbers_read_ += count;
}

void Archive::finish() const {
  if (loading() && numbers_read_ < state_.shared.size()) throw std::length_error(kMismatch);
}

Index Archive::length(Index present) {
  transfer(present);
  return present;
}

void Archive::transfer(Vector& values) {
  values.resize(length(values.size()));
  numbers(values.data(), values.size());
}

void Archive::transfer(Matrix& values) {
  const Index rows = length(values.rows());
  values.resize(rows, length(values.cols()));
  numbers(values.data(), values.size());
}

void Archive::transfer(Table& values) {
  const Index rows = length(values.rows());
  values.reshape(rows, length(values.cols()));
  for (Index i = 0; i < rows; ++i) numbers(values.row(i), values.cols());
}

void Archive::lines(int axis, Table& values) {
  if (axis == 1) {
    transfer(values);
  } else if (loading()) {
    values = std::move(state_.by_row.at(tables_read_++));
  } else {
    state_.by_row.push_back(values);
  }
}

void Archive::lines(int axis, Vector& values) {
  Table column({values.data(), values.size(), 1, 1, 1});
  lines(axis, column);
  values = to_matrix(column.view());
}

}  // namespace qb
