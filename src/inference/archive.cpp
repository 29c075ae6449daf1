#include "inference/archive.h"

#include <stdexcept>

namespace qb {
namespace {

[[noreturn]] void refuse_field(const std::string& path) {
  throw std::length_error("the checkpoint's " + path + " is missing or does not fit this problem");
}

}  // namespace

const std::vector<double>& Archive::saved(const std::string& name) const {
  const auto found = state_.shared.find(path_ + name);
  if (found == state_.shared.end()) refuse_field(path_ + name);
  return found->second;
}

void Archive::numbers(const std::string& name, double* values, Index count, Index first) {
  if (loading()) {
    const std::vector<double>& field = saved(name);
    if (first + count > static_cast<Index>(field.size())) refuse_field(path_ + name);
    std::copy_n(field.data() + first, count, values);
  } else {
    std::vector<double>& field = state_.shared[path_ + name];
    field.insert(field.end(), values, values + count);
  }
}

std::array<Index, 2> Archive::sizes(const std::string& name, Index rows, Index cols) {
  std::array<double, 2> both{static_cast<double>(rows), static_cast<double>(cols)};
  numbers(name, both.data(), 2);
  if (loading() && 2 + both[0] * both[1] != static_cast<double>(saved(name).size())) {
    refuse_field(path_ + name);
  }
  return {static_cast<Index>(both[0]), static_cast<Index>(both[1])};
}

void Archive::transfer(const std::string& name, Vector& values) {
  if (loading()) values.resize(static_cast<Index>(saved(name).size()));
  numbers(name, values.data(), values.size());
}

void Archive::transfer(const std::string& name, Matrix& values) {
  const auto [rows, cols] = sizes(name, values.rows(), values.cols());
  values.resize(rows, cols);
  numbers(name, values.data(), values.size(), 2);
}

void Archive::transfer(const std::string& name, Table& values) {
  const auto [rows, cols] = sizes(name, values.rows(), values.cols());
  values.reshape(rows, cols);
  for (Index i = 0; i < rows; ++i) numbers(name, values.row(i), cols, 2 + i * cols);
}

void Archive::transfer(const std::string& name, std::vector<std::vector<double>>& rows) {
  const auto [count, cols] = sizes(name, static_cast<Index>(rows.size()),
                                   rows.empty() ? 0 : static_cast<Index>(rows[0].size()));
  rows.resize(count, std::vector<double>(cols));
  for (Index i = 0; i < count; ++i) numbers(name, rows[i].data(), cols, 2 + i * cols);
}

void Archive::lines(const std::string& name, int axis, Table& values) {
  if (axis > 0) return transfer(name, values);
  if (loading() && state_.by_row.count(path_ + name) == 0) refuse_field(path_ + name);
  Table& field = state_.by_row[path_ + name];
  if (loading()) {
    values = std::move(field);
  } else {
    field = values;
  }
}

void Archive::lines(const std::string& name, int axis, Vector& values) {
  Table column({values.data(), values.size(), 1, 1, 1});
  lines(name, axis, column);
  values = to_matrix(column.view());
}

}  // namespace qb
