#include "models/tensor/slices.h"

#include <numeric>

namespace qb::tensor {
namespace {

// A stable counting sort of the cells by their last other index, which becomes the first.
Slices rotated(const Slices& from, Index size, const Runtime& runtime) {
  const Buffer<std::int32_t>& key = from.others.back();
  Slices to{std::vector<std::int64_t>(size + 1), std::vector<double>(size), {}, {}, {}, {}};
  for (const std::int32_t slice : key) ++to.start[slice + 1];
  std::copy(to.start.begin() + 1, to.start.end(), to.counts.begin());
  std::partial_sum(to.start.begin(), to.start.end(), to.start.begin());
  to.others.resize(from.others.size());
  // Each task moves one column.
  const auto others = static_cast<Index>(from.others.size());
  runtime.run(others + (from.places.empty() ? 1 : 2), [&](Index column) {
    std::vector<std::int64_t> next = to.start;
    const auto move = [&](auto& target, const auto& entry) {
      target.resize(key.size());
      for (Index i = 0; i < from.size(); ++i) {
        for (Index e = from.start[i]; e < from.start[i + 1]; ++e)
          target[next[key[e]]++] = entry(i, e);
      }
    };
    if (column == 0) return move(to.value, [&](Index, Index e) { return from.value[e]; });
    if (column > others) return move(to.places, [&](Index, Index e) { return from.places[e]; });
    move(to.others[column - 1], [&](Index i, Index e) {
      return column == 1 ? static_cast<std::int32_t>(i) : from.others[column - 2][e];
    });
  });
  return to;
}

// Grouped by the first mode, and otherwise in the source's order.
Slices grouped(const Source& source, const Runtime& runtime) {
  // One slice that holds every cell, with the first mode last.
  Slices all{{0, source.count}, {0}, {}, Buffer<double>(source.count), {}, {}};
  if (source.placed || source.weight) all.places.resize(source.count);
  std::iota(all.places.begin(), all.places.end(), 0);
  const auto modes = static_cast<Index>(source.sizes.size());
  for (Index k = 1; k <= modes; ++k) {
    const std::int32_t* index = source.indices[k % modes];
    std::transform(index, index + source.count, all.others.emplace_back(source.count).begin(),
                   [](std::int32_t i) { return i - 1; });
  }
  std::transform(source.value, source.value + source.count, all.value.begin(),
                 [&](double y) { return (y - source.centre) / source.scale; });
  Slices first = rotated(all, source.sizes[0], runtime);
  first.others.erase(first.others.begin());
  return first;
}

// While the `places` are still those in the source.
void weigh(Slices& slices, const double* weights) {
  slices.weight.resize(slices.value.size());
  for (Index i = 0; i < slices.size(); ++i) {
    slices.counts[i] = 0;
    for (Index e = slices.start[i]; e < slices.start[i + 1]; ++e) {
      slices.counts[i] += slices.weight[e] = weights[slices.places[e]];
    }
  }
}

void place_by_first_mode(Tensor& cells) {
  Buffer<std::int32_t> from_source(cells[0].places.size());
  std::int32_t next = 0;
  for (const std::int32_t place : cells[0].places) from_source[place] = next++;
  for (Slices& slices : cells) {
    for (std::int32_t& place : slices.places) place = from_source[place];
  }
}

}  // namespace

// A radix sort. After one round every further pass leaves the cells wholly sorted.
Tensor sort_cells(const Source& source, const Runtime& runtime) {
  const auto modes = static_cast<Index>(source.sizes.size());
  Tensor cells(modes);
  cells[0] = grouped(source, runtime);
  for (Index pass = 1; pass < 2 * modes - 1; ++pass) {
    const Index mode = (2 * modes - pass) % modes;
    cells[mode] = {};
    cells[mode] = rotated(cells[(mode + 1) % modes], source.sizes[mode], runtime);
  }
  for (Slices& slices : cells) {
    if (source.weight) weigh(slices, source.weight);
    slices.total = std::accumulate(slices.counts.begin(), slices.counts.end(), 0.0);
  }
  place_by_first_mode(cells);
  runtime.run(modes, [&](Index mode) {
    cells[mode].fibres = find_fibres(cells[mode], source.sizes[(mode + modes - 1) % modes]);
  });
  return cells;
}

Index count_repeats(const Slices& cells) {
  Index repeats = 0;
  for (Index i = 0; i < cells.size(); ++i) {
    for (Index e = cells.start[i] + 1; e < cells.start[i + 1]; ++e) {
      const auto same = [e](const auto& index) { return index[e] == index[e - 1]; };
      if (std::all_of(cells.others.begin(), cells.others.end(), same)) ++repeats;
    }
  }
  return repeats;
}

}  // namespace qb::tensor
