#include "data/links.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "math/linear.h"

namespace qb {
namespace {

// Enough for well-linked lines to agree, long before thinly linked groups do.
constexpr int kSmoothings = 5;

// The rows and then the columns are the nodes, and the cells are the edges.
struct Graph {
  CellList cells;
  Index rows;
  Index nodes;

  template <class Visit>
  void each_edge(Range edges, const Visit& visit) const {
    for (Index e = edges.begin; e < edges.end; ++e)
      visit(cells.row[e] - 1, rows + cells.col[e] - 1);
  }

  template <class Visit>
  void each_edge(const Visit& visit) const {
    each_edge({0, cells.count}, visit);
  }

  // Each edge calls add(a, b, sums). A part of the edges has sums of its own, so parts are few.
  template <class Add>
  Vector sum_edges(const Runtime& runtime, const Add& add) const {
    const Vector zeros = Vector::Zero(nodes);
    const Index least = std::max(16 * nodes, cells.count / 8);
    return runtime.sum(split_evenly(cells.count, kTaskWork, least), zeros, [&](Range edges) {
      Vector sums = zeros;
      each_edge(edges, [&](Index a, Index b) { add(a, b, sums); });
      return sums;
    });
  }
};

std::vector<Index> components(const Graph& graph) {
  std::vector<Index> parent(graph.nodes);
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](Index node) {
    while (parent[node] != node) node = parent[node] = parent[parent[node]];
    return node;
  };
  graph.each_edge([&](Index a, Index b) {
    if (parent[a] == parent[b]) return;
    const auto [low, high] = std::minmax({root(a), root(b)});
    parent[high] = low;
  });
  for (Index node = 0; node < graph.nodes; ++node) parent[node] = root(node);
  return parent;
}

// Scattered values, averaged again and again over each node's neighbours.
Vector smoothed(const Graph& graph, const Runtime& runtime) {
  const Vector degree =
      graph.sum_edges(runtime, [](Index a, Index b, Vector& sums) { ++sums[a], ++sums[b]; })
          .cwiseMax(1);
  Vector x = Vector::Zero(graph.nodes);
  for (Index i = 0; i < graph.rows; ++i) x[i] = std::sin(std::pow(static_cast<double>(i), 2) + 1);
  const auto to_columns = [&](Index a, Index b, Vector& sums) { sums[b] += x[a]; };
  const auto to_rows = [&](Index a, Index b, Vector& sums) { sums[a] += x[b]; };
  const Index cols = graph.nodes - graph.rows;
  for (int pass = 0; pass < kSmoothings; ++pass) {
    x.tail(cols) = graph.sum_edges(runtime, to_columns).cwiseQuotient(degree).tail(cols);
    x.head(graph.rows) = graph.sum_edges(runtime, to_rows).cwiseQuotient(degree).head(graph.rows);
  }
  return x;
}

// The nodes in an order that keeps linked ones together, and the cuts of that order.
class Cuts {
 public:
  Cuts(const Graph& graph, Index unknowns, const Runtime& runtime)
      : graph_(graph),
        unknowns_(unknowns),
        component_(components(graph)),
        order_(graph.nodes),
        place_(graph.nodes),
        begun_(graph.nodes + 1),
        ended_(graph.nodes + 1) {
    const Vector x = smoothed(graph, runtime);
    std::iota(order_.begin(), order_.end(), 0);
    std::sort(order_.begin(), order_.end(), [&](Index a, Index b) {
      return std::tie(component_[a], x[a], a) < std::tie(component_[b], x[b], b);
    });
    for (Index p = 0; p < graph.nodes; ++p) place_[order_[p]] = p;
    graph.each_edge([&](Index a, Index b) {
      ++begun_[std::min(place_[a], place_[b]) + 1];
      ++ended_[std::max(place_[a], place_[b]) + 1];
    });
    std::partial_sum(begun_.begin(), begun_.end(), begun_.begin());
    std::partial_sum(ended_.begin(), ended_.end(), ended_.begin());
  }

  std::vector<std::int32_t> groups() const {
    std::vector<Range> parts = cyclic_components();
    std::vector<std::int32_t> group(graph_.nodes, 0);
    std::int32_t count = 0;
    while (!parts.empty()) {
      const Range part = parts.back();
      parts.pop_back();
      if (const Index cut = thinnest(part); cut > 0 && is_thin(cut)) {
        parts.insert(parts.end(), {{part.begin, cut}, {cut, part.end}});
        continue;
      }
      ++count;
      for (Index p = part.begin; p < part.end; ++p) group[order_[p]] = count;
    }
    return group;
  }

 private:
  Index crossing(Index cut) const { return begun_[cut] - ended_[cut]; }
  Index inside(Range part) const { return ended_[part.end] - begun_[part.begin]; }
  // Two groups' factors differ by a linear map, which this many scattered cells pin down.
  Index enough() const { return 2 * unknowns_ * unknowns_; }

  // A component with no cycle keeps about its prior, and its intervals say so.
  std::vector<Range> cyclic_components() const {
    std::vector<Range> parts;
    for (Index begin = 0, p = 1; p <= graph_.nodes; ++p) {
      if (p < graph_.nodes && component_[order_[p]] == component_[order_[begin]]) continue;
      if (inside({begin, p}) >= p - begin) parts.push_back({begin, p});
      begin = p;
    }
    return parts;
  }

  // Of the cuts that leave many more cells on each side than cross; 0 if there is none.
  Index thinnest(Range part) const {
    Index best = 0;
    for (Index cut = part.begin + 1; cut < part.end; ++cut) {
      const Index needed = std::max<Index>({4 * crossing(cut), enough(), 10});
      if (std::min(inside({part.begin, cut}), inside({cut, part.end})) < needed) continue;
      if (best == 0 || crossing(cut) < crossing(best)) best = cut;
    }
    return best;
  }

  // However many cells cross, a few rows or a few columns cannot carry the map.
  bool is_thin(Index cut) const {
    if (crossing(cut) <= enough()) return true;
    std::vector<char> touched(graph_.nodes, 0);
    graph_.each_edge([&](Index a, Index b) {
      if ((place_[a] < cut) != (place_[b] < cut)) touched[a] = touched[b] = 1;
    });
    const auto columns = touched.begin() + graph_.rows;
    return std::min(std::count(touched.begin(), columns, 1),
                    std::count(columns, touched.end(), 1)) <= unknowns_;
  }

  const Graph& graph_;
  Index unknowns_;
  std::vector<Index> component_;
  std::vector<Index> order_;
  std::vector<Index> place_;
  std::vector<Index> begun_;  // edges with an end before each place
  std::vector<Index> ended_;  // edges with both ends before it
};

}  // namespace

std::vector<std::int32_t> link_groups(const CellList& cells, Index rows, Index cols, Index unknowns,
                                      const Runtime& runtime) {
  const Graph graph{cells, rows, rows + cols};
  return Cuts(graph, unknowns, runtime).groups();
}

void weighted_sums(const CellList& cells, int axis, const double* weights, double* sums) {
  const std::int32_t* own = axis == 0 ? cells.row : cells.col;
  const std::int32_t* other = axis == 0 ? cells.col : cells.row;
  for (Index e = 0; e < cells.count; ++e) {
    double* line = sums + 2 * (Index{own[e]} - 1);
    line[0] += weights[other[e] - 1];
    line[1] += weights[other[e] - 1] * cells.value[e];
  }
}

}  // namespace qb
