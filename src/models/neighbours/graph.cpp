#include "models/neighbours/graph.h"

namespace qb::neighbours {
namespace {

template <Index Lanes>
struct Hop {
  template <Index W>
  QB_INLINE static void run(const Graph& graph, const std::vector<bool>& reached, float* columns,
                            float* rows) {
    using P = Pack<std::min(W, Lanes / 2), float>;
    constexpr Index kVectors = Lanes / P::kCount;
    const SparseView clicks = graph.columns;
    for (Index j = 0; j < clicks.rows; ++j) {
      if (!reached.empty() && !reached[j]) continue;
      typename P::Vec own[kVectors];
      const auto scale = static_cast<float>(graph.column_scales[j]);
      QB_UNROLL for (Index v = 0; v < kVectors; ++v) own[v] = P::at(columns + j * Lanes)[v] * scale;
      for (Index e = clicks.start[j]; e < clicks.start[j + 1]; ++e) {
        const auto click = static_cast<float>(clicks.value[e]);
        typename P::Vec* row = P::at(rows + clicks.index[e] * Lanes);
        QB_UNROLL for (Index v = 0; v < kVectors; ++v) row[v] += click * own[v];
      }
    }
    for (Index i = 0; i < clicks.cols; ++i) {
      const auto weight = static_cast<float>(graph.row_weights[i]);
      QB_UNROLL for (Index v = 0; v < kVectors; ++v) P::at(rows + i * Lanes)[v] *= weight;
    }
    for (Index j = 0; j < clicks.rows; ++j) {
      typename P::Vec sums[kVectors] = {};
      for (Index e = clicks.start[j]; e < clicks.start[j + 1]; ++e) {
        const auto click = static_cast<float>(clicks.value[e]);
        const typename P::Vec* row = P::at(rows + clicks.index[e] * Lanes);
        QB_UNROLL for (Index v = 0; v < kVectors; ++v) sums[v] += click * row[v];
      }
      const auto scale = static_cast<float>(graph.column_scales[j]);
      QB_UNROLL for (Index v = 0; v < kVectors; ++v) P::at(columns + j * Lanes)[v] =
          sums[v] * scale;
    }
  }
};

}  // namespace

Walk::Walk(const Graph& graph, Index lanes, Isa isa)
    : graph_(graph), lanes_(lanes), isa_(isa), columns_(graph.size() * lanes) {}

void Walk::start(const Queries& queries, Range taken) {
  std::fill(columns_.begin(), columns_.end(), 0.0F);
  reached_.assign(graph_.size(), false);
  const SparseView& weights = queries.weights;
  for (Index lane = 0; lane < taken.size(); ++lane) {
    const Index line = queries.line(taken.begin + lane);
    for (Index e = weights.start[line]; e < weights.start[line + 1]; ++e) {
      columns_[weights.index[e] * lanes_ + lane] = static_cast<float>(weights.value[e]);
      reached_[weights.index[e]] = true;
    }
  }
}

void Walk::hop() {
  rows_.assign(graph_.columns.cols * lanes_, 0.0F);
  if (lanes_ == kWide) {
    dispatch_widest<Hop<kWide>>(isa_, graph_, reached_, columns_.data(), rows_.data());
  } else {
    dispatch_widest<Hop<kNarrow>>(isa_, graph_, reached_, columns_.data(), rows_.data());
  }
  reached_.clear();
}

// A task keeps its memory for several walks, but must not keep an interrupt waiting.
Blocks walks_of(Index queries) {
  const Index lanes = Walk::lanes_for(queries);
  const Index size = lanes * std::clamp<Index>(queries / lanes / 8, 1, 4);
  Blocks blocks;
  for (Index first = 0; first < queries; first += size)
    blocks.push_back({first, std::min(first + size, queries)});
  return blocks;
}

Table hops_at(const Graph& graph, const Queries& queries, const CellList& cells, Index depth,
              const Runtime& runtime) {
  Table out(cells.count, depth);
  const Index lanes = Walk::lanes_for(queries.count);
  const auto first_cell = [&](Index query) {
    return std::lower_bound(cells.row, cells.row + cells.count, query + 1) - cells.row;
  };
  runtime.for_each(walks_of(queries.count), [&](Range task) {
    Walk walk(graph, lanes, runtime.isa());
    for (Index first = task.begin; first < task.end; first += lanes) {
      const Range taken{first, std::min(first + lanes, task.end)};
      const Range own{first_cell(taken.begin), first_cell(taken.end)};
      walk.start(queries, taken);
      for (Index hop = 0; hop < depth; ++hop) {
        walk.hop();
        for (Index e = own.begin; e < own.end; ++e) {
          const Index j = cells.col[e] - 1;
          if (j < graph.size()) out(e, hop) = walk.values()[j * lanes + cells.row[e] - 1 - first];
        }
      }
    }
  });
  return out;
}

}  // namespace qb::neighbours
