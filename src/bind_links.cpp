#include "bind.h"
#include "data/links.h"

// `cells` also has the numbers of `rows` and `cols`. Returns a group for each row, then column.
// [[Rcpp::export(rng = false)]]
std::vector<int> cpp_link_groups(const Rcpp::List& cells, const Rcpp::List& thick,
                                 const Rcpp::List& control) {
  const qb::Index rows = qb::bind::whole(cells, "rows", 1);
  const qb::Index cols = qb::bind::whole(cells, "cols", 1);
  const qb::ThickLink limit{qb::bind::whole(thick, "unknowns", 1),
                            qb::bind::field<double>(thick, "share"),
                            qb::bind::whole(thick, "lines", 1)};
  return qb::link_groups(qb::bind::cell_list(cells, rows, cols), rows, cols, limit,
                         qb::bind::runtime(control));
}

// `weights` has `rows` and `cols`. Returns a column of two sums for each line of the axis, 1 or 2.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_weighted_sums(const Rcpp::List& cells, const Rcpp::List& weights,
                                      int axis) {
  namespace bind = qb::bind;
  const qb::Index rows = Rf_xlength(bind::element(weights, "rows"));
  const qb::Index cols = Rf_xlength(bind::element(weights, "cols"));
  const bool by_row = axis == 1;
  const double* other = bind::doubles(weights, by_row ? "cols" : "rows", by_row ? cols : rows);
  const qb::CellList list = bind::cell_list(cells, rows, cols, true);
  Rcpp::NumericMatrix sums = bind::zeros(2, by_row ? rows : cols);
  qb::weighted_sums(list, by_row ? 0 : 1, other, sums.begin());
  return sums;
}

// The places, from 1, of about a `share` of the cells, and of one at least.
// [[Rcpp::export(rng = false)]]
std::vector<int> cpp_sampled_places(const Rcpp::List& index, double share) {
  const Rcpp::IntegerVector rows = index[0];
  const Rcpp::IntegerVector cols = index[1];
  qb::bind::require(rows.size() == cols.size(), "index");
  return qb::sampled_places({rows.size(), rows.begin(), cols.begin(), nullptr}, share);
}
