#include "data/links.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <tuple>

#include "math/linear.h"

namespace qb {
namespace {

// Well-linked lines agree within a few passes, long before thinly linked groups do.
constexpr int kMostSmoothings = 30;
// The work on thin links grows as the square of their number. The thinnest are cut first.
constexpr Index kMostCuts = 31;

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

// Takes each component's mean from `x`, and returns the sum of squares that is left.
double centre(Eigen::Ref<Vector> x, const Vector& degree, const std::vector<Index>& component) {
  Vector sums = Vector::Zero(x.size());
  Vector sizes = sums;
  for (Index i = 0; i < x.size(); ++i) {
    sums[component[i]] += degree[i] * x[i];
    sizes[component[i]] += degree[i];
  }
  for (Index i = 0; i < x.size(); ++i) x[i] -= sums[component[i]] / sizes[component[i]];
  return x.cwiseAbs2().dot(degree.head(x.size()));
}

// Scattered values, averaged again and again over each node's neighbours. A difference between
// groups starts with about one row's share of the squares, so there is none once far less is left.
Vector smoothed(const Graph& graph, const Vector& degree, const std::vector<Index>& component,
                const Runtime& runtime) {
  Vector x = Vector::Zero(graph.nodes);
  for (Index i = 0; i < graph.rows; ++i) x[i] = std::sin(std::pow(static_cast<double>(i), 2) + 1);
  const auto to_columns = [&](Index a, Index b, Vector& sums) { sums[b] += x[a]; };
  const auto to_rows = [&](Index a, Index b, Vector& sums) { sums[a] += x[b]; };
  const auto squares = [&] { return centre(x.head(graph.rows), degree, component); };
  const Index cols = graph.nodes - graph.rows;
  const double negligible = 1e-6 * squares() / static_cast<double>(graph.rows);
  for (int pass = 0; pass < kMostSmoothings && squares() > negligible; ++pass) {
    x.tail(cols) = graph.sum_edges(runtime, to_columns).cwiseQuotient(degree).tail(cols);
    x.head(graph.rows) = graph.sum_edges(runtime, to_rows).cwiseQuotient(degree).head(graph.rows);
  }
  return x;
}

struct Cut {
  Range part;
  Index place;
  double share;  // the cells that cross, over those within the smaller side
};

// The nodes in an order that keeps linked ones together, and the cuts of that order.
class Cuts {
 public:
  Cuts(const Graph& graph, ThickLink thick, const Runtime& runtime)
      : graph_(graph),
        thick_(thick),
        component_(components(graph)),
        order_(graph.nodes),
        place_(graph.nodes),
        begun_(graph.nodes + 1),
        ended_(graph.nodes + 1) {
    const Vector degree =
        graph.sum_edges(runtime, [](Index a, Index b, Vector& sums) { ++sums[a], ++sums[b]; });
    const Vector x = smoothed(graph, degree.cwiseMax(1), component_, runtime);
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

  // Each node's component, from 1. One with no cycle keeps about its prior, and gets 0.
  std::vector<std::int32_t> groups() const {
    std::vector<std::int32_t> group(graph_.nodes, 0);
    std::int32_t count = 0;
    for (const Range part : cyclic_components()) {
      ++count;
      for (Index p = part.begin; p < part.end; ++p) group[order_[p]] = count;
    }
    return group;
  }

  // At most one for each component, and `most` in all.
  std::vector<Cut> thin_cuts(Index most) const {
    std::vector<Cut> cuts;
    for (const Range part : cyclic_components()) {
      if (const Cut cut = thinnest(part); cut.place > 0 && is_thin(cut)) cuts.push_back(cut);
    }
    std::stable_sort(cuts.begin(), cuts.end(),
                     [](const Cut& a, const Cut& b) { return a.share < b.share; });
    cuts.resize(std::min(static_cast<Index>(cuts.size()), most));
    return cuts;
  }

  // The row and the column of each cell that crosses none of the `cuts`.
  std::array<std::vector<std::int32_t>, 2> cells_within(const std::vector<Cut>& cuts) const {
    std::vector<char> beyond(graph_.nodes, 0);
    for (const Cut& cut : cuts) {
      for (Index p = cut.place; p < cut.part.end; ++p) beyond[order_[p]] = 1;
    }
    std::array<std::vector<std::int32_t>, 2> kept;
    graph_.each_edge([&](Index a, Index b) {
      if (beyond[a] != beyond[b]) return;
      kept[0].push_back(static_cast<std::int32_t>(a + 1));
      kept[1].push_back(static_cast<std::int32_t>(b - graph_.rows + 1));
    });
    return kept;
  }

 private:
  Index crossing(Index cut) const { return begun_[cut] - ended_[cut]; }
  Index inside(Range part) const { return ended_[part.end] - begun_[part.begin]; }

  std::vector<Range> cyclic_components() const {
    std::vector<Range> parts;
    for (Index begin = 0, p = 1; p <= graph_.nodes; ++p) {
      if (p < graph_.nodes && component_[order_[p]] == component_[order_[begin]]) continue;
      if (inside({begin, p}) >= p - begin) parts.push_back({begin, p});
      begin = p;
    }
    return parts;
  }

  // Of the cuts that leave more cells on each side than cross; at 0 if there is none.
  Cut thinnest(Range part) const {
    Cut best{part, 0, 1};
    for (Index cut = part.begin + 1; cut < part.end; ++cut) {
      const Index left = inside({part.begin, cut});
      const Index right = inside({cut, part.end});
      // A side with fewer cells than lines has too little of its own to be sure of.
      if (left < std::max<Index>(10, cut - part.begin)) continue;
      if (right < std::max<Index>(10, part.end - cut)) continue;
      const double share =
          static_cast<double>(crossing(cut)) / static_cast<double>(std::min(left, right));
      if (share < best.share) best = {part, cut, share};
    }
    return best;
  }

  // A link is thick once the map between the sides is known much better than a line's own factors.
  // However many cells cross, fewer lines than a line has unknowns cannot carry the map.
  bool is_thin(const Cut& cut) const {
    const bool narrow = cut.share < thick_.share;
    if (narrow && crossing(cut.place) * cut.part.size() < thick_.lines * 2 * inside(cut.part)) {
      return true;
    }
    std::vector<char> touched(graph_.nodes, 0);
    graph_.each_edge([&](Index a, Index b) {
      if ((place_[a] < cut.place) != (place_[b] < cut.place)) touched[a] = touched[b] = 1;
    });
    std::array<Index, 2> carriers{};
    std::array<Index, 2> lines{};
    for (Index p = cut.part.begin; p < cut.part.end; ++p) {
      const int axis = order_[p] < graph_.rows ? 0 : 1;
      carriers[axis] += touched[order_[p]];
      ++lines[axis];
    }
    const auto too_few = [&](int axis) {
      if (narrow) return carriers[axis] < thick_.lines;
      return carriers[axis] < thick_.unknowns && 3 * carriers[axis] <= lines[axis];
    };
    return too_few(0) || too_few(1);
  }

  const Graph& graph_;
  ThickLink thick_;
  std::vector<Index> component_;
  std::vector<Index> order_;
  std::vector<Index> place_;
  std::vector<Index> begun_;  // edges with an end before each place
  std::vector<Index> ended_;  // edges with both ends before it
};

}  // namespace

// One order cannot keep many groups apart, so the cells that cross are dropped and it starts again.
std::vector<std::int32_t> link_groups(const CellList& cells, Index rows, Index cols,
                                      ThickLink thick, const Runtime& runtime) {
  Graph graph{cells, rows, rows + cols};
  std::array<std::vector<std::int32_t>, 2> kept;
  for (Index left = kMostCuts;;) {
    const Cuts cuts(graph, thick, runtime);
    const std::vector<Cut> thin = cuts.thin_cuts(left);
    if (thin.empty()) return cuts.groups();
    left -= static_cast<Index>(thin.size());
    kept = cuts.cells_within(thin);
    graph.cells.row = kept[0].data();
    graph.cells.col = kept[1].data();
    graph.cells.count = static_cast<Index>(kept[0].size());
  }
}

// The multipliers spread pairs of integers evenly over 0 to 1.
std::vector<std::int32_t> sampled_places(const CellList& cells, double share) {
  std::vector<std::int32_t> places;
  double least = 1;
  for (Index e = 0; e < cells.count; ++e) {
    const double sum = 0.7548776662 * cells.row[e] + 0.5698402910 * cells.col[e];
    const double lot = sum - static_cast<double>(static_cast<std::int64_t>(sum));
    least = std::min(least, lot);
    if (lot <= share) places.push_back(static_cast<std::int32_t>(e + 1));
  }
  return places.empty() && cells.count > 0 ? sampled_places(cells, least) : places;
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
