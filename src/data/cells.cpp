#include "data/cells.h"

#include <algorithm>
#include <numeric>

namespace qb {
namespace {

constexpr Index kAhead = 16;

// A stable counting sort of `count` entries by keys[e] - base. `visit(range, put)` calls
// put(e, index, value) for each entry e of the range, in order.
template <class Visit>
Compressed group(const std::int32_t* keys, std::int32_t base, Index count, Index groups, Index cols,
                 const Runtime& runtime, const Visit& visit) {
  // Each part has a cursor for every group, so parts are few.
  const Index parts = std::clamp<Index>(count / std::max(kTaskWork / 16, 4 * groups), 1, 16);
  const auto part = [&](Index p) { return Range{p * count / parts, (p + 1) * count / parts}; };
  std::vector<std::vector<std::int64_t>> cursors(parts, std::vector<std::int64_t>(groups));
  runtime.run(parts, [&](Index p) {
    const Range entries = part(p);
    for (Index e = entries.begin; e < entries.end; ++e) ++cursors[p][keys[e] - base];
  });
  Compressed out{cols, std::vector<std::int64_t>(groups + 1), Buffer<std::int32_t>(count),
                 Buffer<double>(count)};
  std::int64_t next = 0;
  for (Index g = 0; g < groups; ++g) {
    for (auto& cursor : cursors) next += std::exchange(cursor[g], next);
    out.start[g + 1] = next;
  }
  runtime.run(parts, [&](Index p) {
    std::int64_t* cursor = cursors[p].data();
    visit(part(p), [&](Index e, Index index, double value) {
      // The writes are scattered, and each would wait for its cache line in turn.
      const std::int64_t later = cursor[keys[std::min(e + kAhead, count - 1)] - base];
      __builtin_prefetch(out.index.data() + later, 1);
      __builtin_prefetch(out.value.data() + later, 1);
      const std::int64_t slot = cursor[keys[e] - base]++;
      out.index[slot] = static_cast<std::int32_t>(index);
      out.value[slot] = value;
    });
  });
  return out;
}

Compressed transpose(const SparseView& a, const Runtime& runtime) {
  return group(a.index, 0, a.entries(), a.cols, a.rows, runtime, [&](Range entries, auto put) {
    Index i = std::upper_bound(a.start, a.start + a.rows, entries.begin) - a.start - 1;
    for (Index e = entries.begin; e < entries.end; ++e) {
      while (e >= a.start[i + 1]) ++i;
      put(e, i, a.value[e]);
    }
  });
}

bool has_sorted_rows(const SparseView& a) {
  for (Index i = 0; i < a.rows; ++i) {
    if (!std::is_sorted(a.index + a.start[i], a.index + a.start[i + 1])) return false;
  }
  return true;
}

Compressed grouped_by_column(const CellSource& source, const Runtime& runtime) {
  const CellList& list = source.list;
  const auto visit = [&](Range entries, auto put) {
    for (Index e = entries.begin; e < entries.end; ++e) {
      put(e, list.row[e] - 1, list.value ? (list.value[e] - source.centre) / source.scale : 0);
    }
  };
  return group(list.col, 1, list.count, source.cols, source.rows, runtime, visit);
}

}  // namespace

Buffer<double> by_row(CellSource source, const double* values, const Runtime& runtime) {
  source.list.value = values;
  source.centre = 0;
  source.scale = 1;
  return transpose(grouped_by_column(source, runtime).view(), runtime).value;
}

Buffer<double> by_column(const Buffer<double>& values, const Buffer<std::int32_t>& crossing,
                         const Runtime& runtime) {
  Buffer<double> out(values.size());
  runtime.for_each(split_evenly(static_cast<Index>(out.size()), 16), [&](Range entries) {
    for (Index e = entries.begin; e < entries.end; ++e) out[e] = values[crossing[e]];
  });
  return out;
}

Cells::Cells(const CellSource& source, const Runtime& runtime) : modes_(2) {
  modes_[1].cells = grouped_by_column(source, runtime);
  // Transposing sorts the indices, which makes a fit independent of the order of the list.
  modes_[0].cells = transpose(along(1), runtime);
  if (!has_sorted_rows(along(1))) {
    modes_[1].cells = Compressed{};
    modes_[1].cells = transpose(along(0), runtime);
  }
  if (source.weights) {
    modes_[0].weights = by_row(source, source.weights, runtime);
    modes_[1].weights = by_column(modes_[0].weights, crossing(), runtime);
  }
  count_lines(runtime);
}

Cells::Cells(const SparseView& columns, const Runtime& runtime) : modes_(2), borrowed_(columns) {
  modes_[0].cells = transpose(columns, runtime);
  count_lines(runtime);
}

void Cells::count_lines(const Runtime& runtime) {
  for (const int axis : {0, 1}) {
    const SparseView a = along(axis);
    const double* weight = weights(axis);
    modes_[axis].counts.resize(a.rows);
    for (Index i = 0; i < a.rows; ++i) {
      modes_[axis].counts[i] =
          weight ? std::accumulate(weight + a.start[i], weight + a.start[i + 1], 0.0)
                 : static_cast<double>(a.entries_in(i));
    }
    runtime.over(1 - axis).merge({modes_[axis].counts.data(), a.rows, false});
    modes_[axis].lines = runtime.over(axis).merged(static_cast<double>(a.rows));
  }
  count_ = std::accumulate(modes_[1].counts.begin(), modes_[1].counts.end(), 0.0);
}

Buffer<std::int32_t> Cells::crossing() const {
  const SparseView rows = along(0);
  std::vector<std::int64_t> cursors(along(1).start, along(1).start + rows.cols);
  Buffer<std::int32_t> places(rows.entries());
  for (Index e = 0; e < rows.entries(); ++e) {
    places[cursors[rows.index[e]]++] = static_cast<std::int32_t>(e);
  }
  return places;
}

Index Cells::repeats() const {
  const SparseView a = along(0);
  Index found = 0;
  for (Index i = 0; i < a.rows; ++i) {
    for (Index e = a.start[i] + 1; e < a.start[i + 1]; ++e) found += a.index[e] == a.index[e - 1];
  }
  return found;
}

}  // namespace qb
