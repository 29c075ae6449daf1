#include "bind.h"
#include "models/table/chains.h"

namespace qb::bind {
namespace {

// R counts from 1, and so does the core for terms, whose place 0 is the intercept.
std::vector<Index> places(const Rcpp::List& spec, const char* name, Index most, Index origin) {
  const Index count = Rf_xlength(element(spec, name));
  const std::int32_t* given = indices(element(spec, name), name, count, 1, most);
  std::vector<Index> found(given, given + count);
  for (Index& place : found) place -= 1 - origin;
  return found;
}

table::Column chained_column(const Rcpp::List& spec, Index first_term, Index columns, Index terms) {
  using table::Method;
  table::Column column;
  column.method = choice<Method>(
      spec, "method",
      {{"none", Method::none}, {"normal", Method::normal}, {"trees", Method::trees}});
  column.leaf_weight = magnitude(spec, "leaf");
  column.levels = whole(spec, "levels", 0);
  if (has(spec, "scores")) column.scores = to_matrix(matrix(spec, "scores", column.levels));
  column.terms = {first_term, first_term + (column.levels == 0 ? 1 : column.scores.cols())};
  column.targets = whole(spec, "targets", column.method == Method::none ? 0 : 1,
                         std::min(column.terms.size(), table::kMostTargets));
  require(column.leaf_weight > 0 && (column.method != Method::normal || column.levels == 0),
          "method");
  column.predictors = places(spec, "predictors", terms, 1);
  column.effects = places(spec, "effects", columns, 0);
  column.features = places(spec, "features", columns, 0);
  return column;
}

bool is_code(double code, const table::Column& column) {
  return column.levels == 0 ? std::isfinite(code)
                            : code >= 1 && code <= static_cast<double>(column.levels);
}

void check_plan(const table::Plan& plan, const MatrixView& terms) {
  require(plan.columns.back().terms.end == terms.cols + 1, "terms");
  require(std::all_of(terms.data, terms.data + terms.rows * terms.cols,
                      [](double term) { return std::isfinite(term); }),
          "terms");
  for (Index j = 0; j < plan.codes.cols; ++j) {
    const table::Column& column = plan.columns[j];
    for (const Index effect : column.effects) require(plan.columns[effect].levels > 0, "effects");
    for (Index i = 0; i < plan.codes.rows; ++i) {
      require(std::isnan(plan.codes(i, j)) || is_code(plan.codes(i, j), column), "codes");
    }
  }
}

// With `trained`, only the later rows are filled.
table::Plan chained_plan(const Rcpp::List& job, const Runtime& runtime) {
  const MatrixView codes = matrix(job, "codes");
  const MatrixView terms = matrix(job, "terms", codes.rows);
  const Index trained = has(job, "trained") ? whole(job, "trained", 1, codes.rows) : codes.rows;
  table::Plan plan{codes, trained, has(job, "trained") ? trained : 0, {}};
  const Rcpp::List specs = sublist(job, "columns");
  require(specs.size() == codes.cols && codes.rows > 0 && codes.cols > 0, "columns");
  for (SEXP spec : specs) {
    require(TYPEOF(spec) == VECSXP, "columns");
    const Index first = plan.columns.empty() ? 1 : plan.columns.back().terms.end;
    plan.columns.push_back(chained_column(spec, first, codes.cols, terms.cols));
  }
  check_plan(plan, terms);
  plan.index(terms, runtime);
  for (const table::Column& column : plan.columns) {
    require(column.donors > 0 || column.method == table::Method::none, "codes");
  }
  return plan;
}

// A column of holes starts from its codes if it has them all.
Rcpp::NumericMatrix starting_codes(const Rcpp::List& job, const table::Plan& plan) {
  const std::vector<Index> starts = plan.hole_starts();
  const MatrixView given = matrix(job, "start", starts.back());
  for (Index chain = 0; chain < given.cols; ++chain) {
    for (Index j = 0; j < plan.codes.cols; ++j) {
      for (Index h = starts[j]; h < starts[j + 1]; ++h) {
        require(std::isnan(given(starts[j], chain)) || is_code(given(h, chain), plan.columns[j]),
                "start");
      }
    }
  }
  return to_r(given);
}

}  // namespace
}  // namespace qb::bind

// Takes each chain of the `start` through some `sweeps`, after the ones that are `done`.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_draw_tables(const Rcpp::List& job, const Rcpp::List& control) {
  namespace bind = qb::bind;
  const qb::Runtime runtime = bind::runtime(control);
  bind::require(!bind::has(job, "trained"), "trained");
  const qb::table::Plan plan = bind::chained_plan(job, runtime);
  const qb::MatrixView terms = bind::matrix(job, "terms");
  Rcpp::NumericMatrix codes = bind::starting_codes(job, plan);
  const qb::Index done = bind::whole(job, "done", 0);
  const qb::table::ChainOptions options{
      static_cast<std::uint64_t>(bind::field<int>(control, "seed")),
      codes.ncol(),
      {done, done + bind::whole(job, "sweeps", 1)},
      bind::whole(control, "threads", 1),
      bind::has(job, "precision")
          ? qb::to_matrix(bind::matrix(job, "precision", terms.cols, terms.cols))
          : qb::Matrix()};
  Rcpp::NumericMatrix trace =
      bind::zeros(qb::table::kWatched * plan.codes.cols, options.sweeps.size() * options.chains);
  qb::table::draw_tables(plan, qb::table::Filling(plan, terms, runtime), options, codes.begin(),
                         trace.begin(), runtime);
  return Rcpp::List::create(Rcpp::Named("codes") = codes, Rcpp::Named("trace") = trace);
}

// For each column, a matrix with a column for each hole: its mean, or the chance of each label.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_guess_holes(const Rcpp::List& job, const Rcpp::List& control) {
  namespace bind = qb::bind;
  const qb::Runtime runtime = bind::runtime(control);
  const qb::table::Plan plan = bind::chained_plan(job, runtime);
  Rcpp::List guesses(plan.codes.cols);
  std::vector<double*> out;
  for (qb::Index j = 0; j < plan.codes.cols; ++j) {
    const qb::table::Column& column = plan.columns[j];
    Rcpp::NumericMatrix own = bind::zeros(std::max<qb::Index>(column.levels, 1), column.holes());
    out.push_back(own.begin());
    guesses[j] = own;
  }
  qb::table::guess_holes(plan, qb::table::Filling(plan, bind::matrix(job, "terms"), runtime),
                         bind::whole(job, "trees", 1),
                         static_cast<std::uint64_t>(bind::field<int>(control, "seed")), out,
                         runtime);
  return guesses;
}
