#include "bind_factors.h"

namespace qb::bind {
namespace {

FactorSide<double> writable_side(const Rcpp::List& side) {
  const auto numbers = [&](const char* name) {
    return has(side, name) ? REAL(element(side, name)) : nullptr;
  };
  return {Rf_ncols(side["factors"]), numbers("factors"), numbers("offsets"), numbers("covariance")};
}

FactorSide<const double> borrow_side(const Rcpp::List& side, const FactorShape& shape, int axis,
                                     bool unseen) {
  const Index size = shape.sizes[axis];
  const auto numbers = [&](const char* name, bool present, Index rows) {
    require(has(side, name) == present, name);
    return present ? matrix(side, name, rows, size).data : nullptr;
  };
  return {size, numbers("factors", true, shape.rank * shape.draws),
          numbers("offsets", shape.offsets, shape.draws),
          numbers("covariance", shape.covariance.has_value(), shape.covariance.value_or(0)),
          numbers("unseen", unseen, 2)};
}

CellList cells_within(const Factors& factors, const Rcpp::List& cells) {
  return cell_list(cells, factors.sides[0].size, factors.sides[1].size);
}

}  // namespace

Exclusions exclusions(const std::array<Index, 2>& sizes, const Rcpp::List& lists,
                      const Rcpp::List& places) {
  require(lists.size() == 2 && places.size() == 2, "axes");
  const std::array<Index, 2> lines{Rf_xlength(places[0]), Rf_xlength(places[1])};
  const auto place = [&](int axis) {
    return indices(places[axis], "axes", lines[axis], 0, sizes[axis]);
  };
  const auto cells = [&](int k) {
    require(TYPEOF(lists[k]) == VECSXP, "index");
    return cell_list(lists[k], lines[0], lines[1]);
  };
  return {{cells(0), cells(1)}, {place(0), place(1)}, sizes[0]};
}

Rcpp::List matrix_mode(const Rcpp::List& posterior, int axis) {
  const Rcpp::List modes = sublist(posterior, "modes");
  require(modes.size() == 2 && TYPEOF(modes[axis]) == VECSXP, "modes");
  return modes[axis];
}

// The rows' side sets the shape, and the columns' must agree with it.
Factors borrow_factors(const Rcpp::List& posterior) {
  const Rcpp::List rows = matrix_mode(posterior, 0);
  const Rcpp::List cols = matrix_mode(posterior, 1);
  const Index draws = whole(posterior, "draws", 1);
  const MatrixView stacked = matrix(rows, "factors");
  FactorShape shape{{stacked.cols, matrix(cols, "factors").cols},
                    stacked.rows / draws,
                    draws,
                    has(rows, "offsets"),
                    std::nullopt};
  // With no components and no offsets, only the noise's draws can vouch for their number.
  if (draws > 1 && shape.rank == 0 && !shape.offsets) {
    doubles(sublist(posterior, "noise"), "draws", draws);
  }
  bool diagonal = false;
  if (has(rows, "covariance")) {
    require(draws == 1, "draws");
    diagonal = !shape.offsets && matrix(rows, "covariance").rows == shape.rank;
    shape.covariance = diagonal ? shape.rank : packed_size(shape.rank + (shape.offsets ? 1 : 0));
  }
  const bool unseen = has(rows, "unseen");
  return {shape.rank,
          draws,
          diagonal,
          {borrow_side(rows, shape, 0, unseen), borrow_side(cols, shape, 1, unseen)}};
}

std::array<Table, 2> start_factors(const Rcpp::List& spec, Index rows, Index cols, Range ranks) {
  if (!has(spec, "start")) return {};
  const Rcpp::List start = sublist(spec, "start");
  const MatrixView u = matrix(start, "u", rows);
  require(u.cols >= ranks.begin && u.cols < ranks.end, "start");
  return {Table(u), Table(matrix(start, "v", cols, u.cols))};
}

FactorOutput allocate_factors(const FactorShape& shape) {
  Rcpp::List modes(2);
  FactorOutput out{Rcpp::List::create(Rcpp::Named("draws") = static_cast<int>(shape.draws),
                                      Rcpp::Named("modes") = modes),
                   {shape.rank, shape.draws, false, {}}};
  for (const int axis : {0, 1}) {
    Rcpp::List side = Rcpp::List::create(
        Rcpp::Named("factors") = zeros(shape.rank * shape.draws, shape.sizes[axis]),
        Rcpp::Named("offsets") = R_NilValue, Rcpp::Named("covariance") = R_NilValue);
    if (shape.offsets) side["offsets"] = zeros(shape.draws, shape.sizes[axis]);
    if (shape.covariance) side["covariance"] = allocate(*shape.covariance, shape.sizes[axis]);
    out.arrays.sides[axis] = writable_side(side);
    modes[axis] = side;
  }
  return out;
}

}  // namespace qb::bind

// Returns the first `outputs` of: mean, sd, lower quantile, upper quantile.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_summarise_cells(const Rcpp::List& posterior, const Rcpp::List& cells,
                                        int outputs, double tail, const Rcpp::List& control) {
  qb::bind::require(outputs >= 1 && outputs <= 4 && !std::isnan(tail), "outputs");
  const qb::Factors factors = qb::bind::borrow_factors(posterior);
  const qb::CellList list = qb::bind::cells_within(factors, cells);
  Rcpp::NumericMatrix out = qb::bind::allocate(list.count, outputs);
  const auto column = [&](int k) { return k < outputs ? out.begin() + k * list.count : nullptr; };
  qb::summarise_cells(factors, list, {column(0), column(1), column(2), column(3), tail},
                      qb::bind::runtime(control));
  return out;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_draw_cells(const Rcpp::List& posterior, const Rcpp::List& cells,
                                   const Rcpp::List& control) {
  const qb::Factors factors = qb::bind::borrow_factors(posterior);
  const qb::CellList list = qb::bind::cells_within(factors, cells);
  Rcpp::NumericMatrix out = qb::bind::allocate(factors.draws, list.count);
  qb::draw_cells(factors, list, out.begin(), qb::bind::runtime(control));
  return out;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_mean_cells(const Rcpp::List& posterior, const Rcpp::List& control) {
  const qb::Factors factors = qb::bind::borrow_factors(posterior);
  Rcpp::NumericMatrix out = qb::bind::allocate(factors.sides[0].size, factors.sides[1].size);
  qb::mean_cells(factors, out.begin(), qb::bind::runtime(control));
  return out;
}

// Overwrites the last column of `values` in place, which spares a copy of most of a large fit.
// [[Rcpp::export(rng = false)]]
void cpp_overwrite_last_slot(SEXP values, const Rcpp::NumericVector& slot) {
  const qb::MatrixView all = qb::bind::view(values);
  qb::bind::require(all.cols > 0 && all.rows == slot.size(), "slot");
  std::copy(slot.begin(), slot.end(), REAL(values) + (all.cols - 1) * all.rows);
}

// Leaves out each side's last row, the prior.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_principal_components(const Rcpp::List& posterior, const Rcpp::List& control) {
  qb::Factors factors = qb::bind::borrow_factors(posterior);
  for (auto& side : factors.sides) {
    qb::bind::require(side.size > 0, "factors");
    --side.size;
  }
  const qb::Svd svd = qb::principal_components(factors, qb::bind::runtime(control));
  return Rcpp::List::create(Rcpp::Named("u") = qb::bind::to_r(svd.u.view()),
                            Rcpp::Named("d") = qb::bind::to_r(svd.values),
                            Rcpp::Named("v") = qb::bind::to_r(svd.v.view()));
}

// Returns `columns` and `scores`, each with a column for each of the posterior's rows.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_best_columns(const Rcpp::List& posterior, const Rcpp::List& ranking,
                            const Rcpp::List& excluded, const Rcpp::List& places,
                            const Rcpp::List& control) {
  namespace bind = qb::bind;
  const qb::Factors factors = bind::borrow_factors(posterior);
  const qb::Index size = factors.sides[1].size;
  const qb::Ranking how{
      bind::whole(ranking, "count", 1, size), bind::field<double>(ranking, "probability"),
      bind::field<double>(ranking, "deviate"), bind::doubles(ranking, "centres", size),
      bind::doubles(ranking, "scales", size)};
  const qb::Exclusions exclusions =
      bind::exclusions({factors.sides[0].size, size}, excluded, places);
  Rcpp::NumericMatrix columns = qb::bind::allocate(how.count, factors.sides[0].size);
  Rcpp::NumericMatrix scores = qb::bind::allocate(how.count, factors.sides[0].size);
  qb::best_columns(factors, how, exclusions, columns.begin(), scores.begin(),
                   qb::bind::runtime(control));
  return Rcpp::List::create(Rcpp::Named("columns") = columns, Rcpp::Named("scores") = scores);
}

// Returns `count` draws of each row of a side, 1 or 2, of a posterior with full covariances.
// [[Rcpp::export]]
Rcpp::NumericMatrix cpp_draw_side(const Rcpp::List& posterior, int side, int count,
                                  const Rcpp::List& control) {
  const qb::Factors factors = qb::bind::borrow_factors(posterior);
  const int axis = side == 1 ? 0 : 1;
  const bool full = factors.sides[0].covariance && (!factors.diagonal || factors.rank < 2);
  qb::bind::require(full && count > 0, "covariance");
  const qb::Index size = factors.rank + (factors.sides[0].offsets ? 1 : 0);
  Rcpp::NumericMatrix draws = qb::bind::allocate(size * count, factors.sides[axis].size);
  std::generate(draws.begin(), draws.end(), norm_rand);
  qb::draw_side(factors, axis, count, draws.begin(), qb::bind::runtime(control));
  return draws;
}
