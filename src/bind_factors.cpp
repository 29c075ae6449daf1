#include "bind_factors.h"

#include "models/recommend.h"

namespace qb::bind {
namespace {

constexpr std::array<const char*, 2> kSideNames{"rows", "cols"};

template <class Number>
FactorSide<Number> borrow_side(const Rcpp::List& side) {
  const auto numbers = [&](const char* name) -> Number* {
    SEXP matrix = side[name];
    return Rf_isNull(matrix) ? nullptr : REAL(matrix);
  };
  return {Rf_ncols(side["factors"]), numbers("factors"), numbers("offsets"), numbers("covariance")};
}

}  // namespace

Factors borrow_factors(const Rcpp::List& posterior) {
  const Rcpp::List rows = posterior["rows"];
  const Index draws = field<int>(posterior, "draws");
  const Index rank = Rf_nrows(rows["factors"]) / draws;
  const bool diagonal = Rf_isNull(rows["offsets"]) && !Rf_isNull(rows["covariance"]) &&
                        Rf_nrows(rows["covariance"]) == rank;
  return {rank,
          draws,
          diagonal,
          {borrow_side<const double>(rows), borrow_side<const double>(posterior["cols"])}};
}

FactorOutput allocate_factors(const FactorShape& shape) {
  FactorOutput out{Rcpp::List::create(Rcpp::Named("draws") = static_cast<int>(shape.draws)),
                   {shape.rank, shape.draws, false, {}}};
  for (const int axis : {0, 1}) {
    Rcpp::List side = Rcpp::List::create(
        Rcpp::Named("factors") = zeros(shape.rank * shape.draws, shape.sizes[axis]),
        Rcpp::Named("offsets") = R_NilValue, Rcpp::Named("covariance") = R_NilValue);
    if (shape.offsets) side["offsets"] = zeros(shape.draws, shape.sizes[axis]);
    if (shape.covariance) side["covariance"] = allocate(*shape.covariance, shape.sizes[axis]);
    out.arrays.sides[axis] = borrow_side<double>(side);
    out.list[kSideNames[axis]] = side;
  }
  return out;
}

}  // namespace qb::bind

// Returns the first `outputs` of: mean, sd, lower quantile, upper quantile.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_summarise_cells(const Rcpp::List& posterior, const Rcpp::List& cells,
                                        int outputs, double tail, const Rcpp::List& control) {
  const qb::CellList list = qb::bind::cell_list(cells);
  Rcpp::NumericMatrix out = qb::bind::allocate(list.count, outputs);
  const auto column = [&](int k) { return k < outputs ? out.begin() + k * list.count : nullptr; };
  qb::summarise_cells(qb::bind::borrow_factors(posterior), list,
                      {column(0), column(1), column(2), column(3), tail},
                      qb::bind::runtime(control));
  return out;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_draw_cells(const Rcpp::List& posterior, const Rcpp::List& cells,
                                   const Rcpp::List& control) {
  const qb::Factors factors = qb::bind::borrow_factors(posterior);
  const qb::CellList list = qb::bind::cell_list(cells);
  Rcpp::NumericMatrix out = qb::bind::allocate(factors.draws, list.count);
  qb::draw_cells(factors, list, out.begin(), qb::bind::runtime(control));
  return out;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_mean_interaction(const Rcpp::List& posterior, const Rcpp::List& control) {
  const qb::Factors factors = qb::bind::borrow_factors(posterior);
  Rcpp::NumericMatrix out = qb::bind::allocate(factors.sides[0].size, factors.sides[1].size);
  qb::mean_interaction(factors, out.begin(), qb::bind::runtime(control));
  return out;
}

// Leaves out each side's last row, the prior.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_principal_components(const Rcpp::List& posterior, const Rcpp::List& control) {
  qb::Factors factors = qb::bind::borrow_factors(posterior);
  for (auto& side : factors.sides) --side.size;
  const qb::Svd svd = qb::principal_components(factors, qb::bind::runtime(control));
  return Rcpp::List::create(
      Rcpp::Named("u") = qb::bind::to_r(svd.u.view()),
      Rcpp::Named("d") = Rcpp::NumericVector(svd.values.data(), svd.values.data() + factors.rank),
      Rcpp::Named("v") = qb::bind::to_r(svd.v.view()));
}

// Returns `columns` and `scores`, each with a column for each of the posterior's rows.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_best_columns(const Rcpp::List& posterior, const Rcpp::List& ranking,
                            const Rcpp::List& excluded, const Rcpp::List& places,
                            const Rcpp::List& control) {
  using qb::bind::field;
  const qb::Factors factors = qb::bind::borrow_factors(posterior);
  const qb::Ranking how{field<int>(ranking, "count"), field<double>(ranking, "probability"),
                        field<double>(ranking, "deviate"), REAL(ranking["centres"]),
                        REAL(ranking["scales"])};
  const qb::Exclusions exclusions(
      {qb::bind::cell_list(excluded[0]), qb::bind::cell_list(excluded[1])},
      {INTEGER(places[0]), INTEGER(places[1])}, factors.sides[0].size);
  Rcpp::NumericMatrix columns = qb::bind::allocate(how.count, factors.sides[0].size);
  Rcpp::NumericMatrix scores = qb::bind::allocate(how.count, factors.sides[0].size);
  qb::best_columns(factors, how, exclusions, columns.begin(), scores.begin(),
                   qb::bind::runtime(control));
  return Rcpp::List::create(Rcpp::Named("columns") = columns, Rcpp::Named("scores") = scores);
}
