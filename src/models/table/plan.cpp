#include "models/table/plan.h"

#include <algorithm>

namespace qb::table {
namespace {

// Each value has its own bin if the bins suffice. Otherwise they hold about equal shares.
std::vector<double> bin_cuts(const std::vector<double>& sorted) {
  const auto count = static_cast<Index>(sorted.size());
  Index steps = 0;
  for (Index k = 1; k < count; ++k) steps += sorted[k] > sorted[k - 1] ? 1 : 0;
  const Index least = steps < kBins ? 1 : count / kBins + 1;
  std::vector<double> cuts;
  for (Index k = 1, last = 0; k < count; ++k) {
    const bool starts_run = sorted[std::min(k + least, count) - 1] == sorted[k] && steps >= kBins;
    if (sorted[k] == sorted[k - 1] || (k - last < least && !starts_run)) continue;
    if (static_cast<Index>(cuts.size()) == kBins - 1) break;
    cuts.push_back((sorted[k - 1] + sorted[k]) / 2);
    last = k;
  }
  return cuts;
}

}  // namespace

// A search without branches, which would be mispredicted half the time.
std::uint8_t Column::bin(double term) const {
  const auto count = static_cast<Index>(cuts.size());
  Index below = 0;
  for (Index step = kBins / 2; step > 0 && count > 0; step /= 2) {
    const Index next = std::min(below + step, count);
    below = cuts[next - 1] < term ? next : below;
  }
  return static_cast<std::uint8_t>(below);
}

void Plan::index(const MatrixView& terms, const Runtime& runtime) {
  runtime.run(codes.cols, [&](Index j) {
    Column& column = columns[j];
    if (column.terms.size() == 0) return;
    for (std::int32_t i = 0; i < trained; ++i) {
      if (std::isnan(codes(i, j))) continue;
      column.rows.push_back(i);
      column.sorted.push_back(terms(i, column.terms.begin - 1));
    }
    column.donors = static_cast<Index>(column.rows.size());
    for (auto i = static_cast<std::int32_t>(first_open); i < codes.rows; ++i) {
      if (std::isnan(codes(i, j))) column.rows.push_back(i);
    }
    std::sort(column.sorted.begin(), column.sorted.end());
    column.cuts = bin_cuts(column.sorted);
  });
}

std::vector<Index> Plan::hole_starts() const {
  std::vector<Index> starts{0};
  for (const Column& column : columns) starts.push_back(starts.back() + column.holes());
  return starts;
}

}  // namespace qb::table
