#include "bind_factors.h"
#include "models/neighbours/basis.h"
#include "models/neighbours/lists.h"
#include "models/neighbours/shortlists.h"

namespace qb::bind {
namespace {

Eigen::Map<const Vector> column_of(const MatrixView& a, Index j) {
  return {a.data + j * a.rows, a.rows};
}

class BorrowedGraph {
 public:
  explicit BorrowedGraph(const Rcpp::List& graph)
      : rows_(Rf_xlength(element(graph, "row_weights"))),
        cols_(Rf_xlength(element(graph, "column_scales"))),
        clicks_(graph, rows_, cols_),
        graph_{clicks_.view(), doubles(graph, "row_weights", rows_),
               doubles(graph, "column_scales", cols_)} {}

  const neighbours::Graph& get() const { return graph_; }

 private:
  Index rows_;
  Index cols_;
  BorrowedColumns clicks_;
  neighbours::Graph graph_;
};

// The `queries` of a model, for some of their `lines`.
class BorrowedQueries {
 public:
  BorrowedQueries(const Rcpp::List& model, SEXP lines, Index cols)
      : size_(Rf_xlength(element(sublist(model, "queries"), "p")) - 1),
        weights_(sublist(model, "queries"), cols, std::max<Index>(size_, 0)),
        queries_{weights_.view(), indices(lines, "queries", Rf_xlength(lines), 1, size_),
                 Rf_xlength(lines)} {}

  const neighbours::Queries& get() const { return queries_; }

 private:
  Index size_;
  BorrowedColumns weights_;
  neighbours::Queries queries_;
};

neighbours::Scores scores_of(const Rcpp::List& posterior, const neighbours::Graph& graph,
                             const SparseView& queries, bool repeats) {
  const Rcpp::List model = sublist(posterior, "neighbours");
  const MatrixView rows = matrix(matrix_mode(posterior, 0), "factors", kAnySize, queries.rows);
  const MatrixView cols = matrix(matrix_mode(posterior, 1), "factors", rows.rows);
  require(cols.cols >= graph.size(), "factors");
  return {graph,
          field<std::vector<double>>(model, "hops"),
          {rows, cols},
          doubles(model, "kept", rows.rows),
          doubles(model, "lifts", graph.size()),
          doubles(model, "sizes", rows.cols),
          doubles(model, "bases", cols.cols),
          {doubles(model, "row_doubts", rows.cols), doubles(model, "column_doubts", cols.cols)},
          repeats ? doubles(sublist(model, "queries"), "repeats", queries.entries()) : nullptr,
          doubles_or_null(model, "fashions", cols.cols),
          doubles(model, "current", rows.cols)};
}

}  // namespace
}  // namespace qb::bind

// The `vectors` have a column for each of the graph's, and so has `start`.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_click_basis(const Rcpp::List& graph, const Rcpp::List& plan,
                           const Rcpp::List& control) {
  namespace bind = qb::bind;
  const bind::BorrowedGraph borrowed(graph);
  const qb::Index size = borrowed.get().size();
  const qb::Runtime runtime = bind::runtime(control);
  const qb::neighbours::Basis basis = qb::neighbours::leading_vectors(
      borrowed.get(), bind::whole(plan, "rank", 1, size),
      bind::matrix(plan, "start", bind::kAnySize, size).transposed(),
      bind::whole(plan, "passes", 0), runtime);
  return Rcpp::List::create(Rcpp::Named("vectors") = bind::to_r(basis.vectors.view().transposed()),
                            Rcpp::Named("values") = bind::to_r(basis.values));
}

// A row for each cell, and a column for each hop. The cells' rows are places among `lines`, in
// order.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_click_hops(const Rcpp::List& model, SEXP lines, const Rcpp::List& cells,
                                   int depth, const Rcpp::List& control) {
  namespace bind = qb::bind;
  const bind::BorrowedGraph graph(bind::sublist(model, "graph"));
  const bind::BorrowedQueries queries(model, lines, graph.get().size());
  const qb::CellList list = bind::cell_list(cells, queries.get().count, INT_MAX);
  bind::require(std::is_sorted(list.row, list.row + list.count) && depth >= 0, "index");
  return bind::to_r(
      qb::neighbours::hops_at(graph.get(), queries.get(), list, depth, bind::runtime(control))
          .view());
}

// The `vectors` times the sparse matrix of `queries`.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_query_factors(const Rcpp::List& queries, SEXP vectors,
                                      const Rcpp::List& control) {
  namespace bind = qb::bind;
  const qb::MatrixView basis = bind::view(vectors);
  const qb::Index count = std::max<qb::Index>(Rf_xlength(bind::element(queries, "p")) - 1, 0);
  const bind::BorrowedColumns borrowed(queries, basis.cols, count);
  const qb::SparseView weights = borrowed.view();
  Rcpp::NumericMatrix out = bind::zeros(basis.rows, count);
  double* sums = out.begin();
  bind::runtime(control).for_each(qb::split_rows(weights, basis.rows), [&](qb::Range lines) {
    for (qb::Index i = lines.begin; i < lines.end; ++i) {
      Eigen::Map<qb::Vector> sum(sums + i * basis.rows, basis.rows);
      for (qb::Index e = weights.start[i]; e < weights.start[i + 1]; ++e) {
        sum += weights.value[e] * bind::column_of(basis, weights.index[e]);
      }
    }
  });
  return out;
}

// For each cell and each column of the `filters`: the sum over the components of the filter times
// the cell's entries of `u` and `v`.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_filtered_products(const Rcpp::List& parts, const Rcpp::List& cells,
                                          const Rcpp::List& control) {
  namespace bind = qb::bind;
  const qb::MatrixView u = bind::matrix(parts, "u");
  const qb::MatrixView v = bind::matrix(parts, "v", u.rows);
  const qb::MatrixView filters = bind::matrix(parts, "filters", u.rows);
  const qb::CellList list = bind::cell_list(cells, u.cols, v.cols);
  Rcpp::NumericMatrix out = bind::allocate(list.count, filters.cols);
  double* values = out.begin();
  bind::runtime(control).for_each(
      qb::split_evenly(list.count, (u.rows + 4) * (filters.cols + 2)), [&](qb::Range range) {
        qb::Vector both(u.rows);
        for (qb::Index e = range.begin; e < range.end; ++e) {
          // Assigning the whole vector could resize it, which g++ on aarch64 takes for a fault.
          both.head(u.rows) =
              bind::column_of(u, list.row[e] - 1).cwiseProduct(bind::column_of(v, list.col[e] - 1));
          for (qb::Index f = 0; f < filters.cols; ++f)
            values[f * list.count + e] = both.dot(bind::column_of(filters, f));
        }
      });
  return out;
}

// As cpp_best_columns(), with the `means` too.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_click_lists(const Rcpp::List& posterior, const Rcpp::List& ranking,
                           const Rcpp::List& excluded, const Rcpp::List& places,
                           const Rcpp::List& control) {
  namespace bind = qb::bind;
  const Rcpp::List model = bind::sublist(posterior, "neighbours");
  const bind::BorrowedGraph graph(bind::sublist(model, "graph"));
  const bind::BorrowedQueries borrowed(model, bind::element(ranking, "rows"), graph.get().size());
  const qb::neighbours::Queries& queries = borrowed.get();
  const qb::neighbours::Scores scores = bind::scores_of(posterior, graph.get(), queries.weights,
                                                        bind::field<bool>(ranking, "repeats"));
  SEXP slots = bind::element(ranking, "columns");
  const qb::Index size = Rf_xlength(slots);
  const qb::neighbours::Candidates candidates{
      bind::indices(slots, "columns", size, 1, scores.factors[1].cols),
      bind::doubles(ranking, "deviates", size), size, bind::whole(ranking, "count", 1, size)};
  const auto room = [&] { return bind::allocate(candidates.listed, queries.count); };
  Rcpp::NumericMatrix columns = room();
  Rcpp::NumericMatrix ranked = room();
  Rcpp::NumericMatrix means = room();
  qb::neighbours::best_lists(
      scores, queries, candidates, bind::exclusions({queries.count, size}, excluded, places),
      {columns.begin(), ranked.begin(), means.begin()}, bind::runtime(control));
  return Rcpp::List::create(Rcpp::Named("columns") = columns, Rcpp::Named("scores") = ranked,
                            Rcpp::Named("means") = means);
}

// Each row's discounted gain on its shortlist. A cell's score is its term times its column's lift,
// plus its row's size times its column's base, plus any repeat. `hits` are places from 1.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector cpp_shortlist_gains(const Rcpp::List& shortlist, const Rcpp::List& weights,
                                        int judged, const Rcpp::List& control) {
  namespace bind = qb::bind;
  const qb::Index length = bind::whole(shortlist, "count", 1);
  const qb::Index rows = Rf_xlength(bind::element(shortlist, "sizes"));
  const qb::Index size = Rf_xlength(bind::element(weights, "lifts"));
  const qb::Index count = Rf_xlength(bind::element(shortlist, "hits"));
  const qb::neighbours::Shortlists lists{
      length,
      bind::indices(bind::element(shortlist, "columns"), "columns", rows * length, 0, size),
      bind::doubles(shortlist, "sizes", rows),
      bind::doubles(weights, "terms", rows * length),
      bind::doubles_or_null(weights, "repeats", rows * length),
      bind::doubles(weights, "lifts", size),
      bind::doubles(weights, "bases", size)};
  const std::int32_t* hits =
      bind::indices(bind::element(shortlist, "hits"), "hits", count, 1, rows * length);
  Rcpp::NumericVector gains(rows);
  double* out = gains.begin();
  bind::runtime(control).for_each(qb::split_evenly(rows, 16 * length), [&](qb::Range range) {
    qb::neighbours::add_gains(lists, range, hits, hits + count, judged, out);
  });
  return gains;
}
