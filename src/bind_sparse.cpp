#include "bind.h"
#include "models/sparse/basis.h"
#include "models/sparse/single_index.h"
#include "models/sparse/slots.h"

namespace qb::bind {
namespace {

// A `dense` matrix, or the slots of a compressed sparse one. `starts` is filled, and then borrowed.
sparse::Columns sparse_columns(const Rcpp::List& x, std::vector<std::int64_t>& starts) {
  if (has(x, "dense")) return {matrix(x, "dense"), {}};
  const Index rows = whole(x, "rows", 1);
  const Index cols = whole(x, "cols", 1);
  const Index count = Rf_xlength(element(x, "value"));
  const std::int32_t* first = indices(element(x, "start"), "start", cols + 1, 0, count);
  starts.assign(first, first + cols + 1);
  require(std::is_sorted(starts.begin(), starts.end()), "start");
  return {{nullptr, rows, cols, 1, rows},
          {cols, rows, starts.data(), indices(element(x, "row"), "row", count, 0, rows - 1),
           doubles(x, "value", count)}};
}

sparse::Problem sparse_problem(const Rcpp::List& model, std::vector<std::int64_t>& starts,
                               Isa isa) {
  sparse::Columns columns = sparse_columns(sublist(model, "x"), starts);
  const Index all = columns.count();
  columns.standardise(column_vector(model, "centres", all), column_vector(model, "scales", all));
  const Index count = Rf_xlength(element(model, "first"));
  require(count > 0, "first");
  const auto each = [&](const char* name, Index least, Index most) {
    return indices(element(model, name), name, count, least, most);
  };
  const std::int32_t* first = each("first", 1, all);
  const std::int32_t* width = each("width", 1, all);
  const std::int32_t* graded = each("graded", 0, 1);
  const std::int32_t* kept = each("kept", 0, 1);
  std::vector<sparse::Variable> variables;
  for (Index v = 0; v < count; ++v) {
    require(Index{first[v]} - 1 + width[v] <= all, "width");
    variables.push_back({first[v] - 1, width[v], graded[v] == 1, kept[v] == 1});
  }
  const Index free = std::count(kept, kept + count, 0);
  Vector response = column_vector(model, "y", columns.rows());
  return {std::move(columns),
          std::move(variables),
          std::move(response),
          field<bool>(model, "binary"),
          magnitude(model, "alpha"),
          free,
          whole(model, "ceiling", 0, free),
          isa};
}

// The draws after the warm-up, as the slots of a sparse matrix with a column for each.
Rcpp::List sparse_draws(const sparse::Walk& walk, Index warmup) {
  std::vector<int> starts{0};
  std::vector<int> columns;
  std::vector<double> values, means, intercepts, links;
  for (const std::vector<sparse::Draw>& chain : walk.chains) {
    for (auto draw = chain.begin() + warmup; draw != chain.end(); ++draw) {
      for (Index k = 0; k < draw->coefficients.drawn.size(); ++k) {
        columns.push_back(static_cast<int>(draw->columns[k] + 1));
        values.push_back(draw->coefficients.drawn[k]);
        means.push_back(draw->coefficients.mean[k]);
      }
      starts.push_back(static_cast<int>(columns.size()));
      intercepts.push_back(draw->coefficients.intercept);
      links.insert(links.end(), draw->link.data(), draw->link.data() + draw->link.size());
    }
  }
  using Rcpp::Named;
  return Rcpp::List::create(Named("start") = starts, Named("column") = columns,
                            Named("value") = values, Named("mean") = means,
                            Named("intercept") = intercepts, Named("link") = links,
                            Named("trace") = to_r(walk.trace()));
}

}  // namespace
}  // namespace qb::bind

// The columns are each column's mean, and its root mean square about that.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_sparse_moments(const Rcpp::List& x, const Rcpp::List& control) {
  std::vector<std::int64_t> starts;
  return qb::bind::to_r(
      qb::view_of(qb::bind::sparse_columns(x, starts).moments(qb::bind::runtime(control))));
}

// `more(trace)` gives the further sweeps that each chain is to make.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_sparse_run(const Rcpp::List& model, const Rcpp::Function& more,
                          const Rcpp::List& control, const Rcpp::Function& report) {
  namespace bind = qb::bind;
  namespace sparse = qb::sparse;
  const qb::Runtime runtime = bind::runtime(control);
  std::vector<std::int64_t> starts;
  const sparse::Problem problem = bind::sparse_problem(model, starts, runtime.isa());
  const qb::SampleOptions options = bind::sample_options(control, 0);
  const auto run = [&](const sparse::WalkerMaker& make) {
    const auto extension = [&](const qb::Trace& trace) {
      return Rcpp::as<int>(more(bind::to_r(trace)));
    };
    return bind::sparse_draws(
        sparse::walk(make, options, bind::progress(report), extension, runtime), options.warmup);
  };
  if (bind::field<bool>(model, "index")) {
    return run([&] { return std::make_unique<sparse::SingleIndex>(problem); });
  }
  const sparse::Products products(problem, runtime);
  return run([&] { return std::make_unique<sparse::Slots>(problem, products); });
}

// The first `terms` of each `trained` column's basis, at the same column of `x`.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_curve_terms(const Rcpp::List& curves, const Rcpp::List& control) {
  namespace bind = qb::bind;
  const qb::MatrixView trained = bind::matrix(curves, "trained");
  const qb::MatrixView x = bind::matrix(curves, "x", bind::kAnySize, trained.cols);
  bind::require(
      trained.rows > 1 && std::all_of(trained.data, trained.data + trained.rows * trained.cols,
                                      [](double value) { return std::isfinite(value); }),
      "trained");
  const std::int32_t* terms =
      bind::indices(bind::element(curves, "terms"), "terms", x.cols, 1, 100);
  std::vector<qb::Index> firsts{0};
  for (qb::Index j = 0; j < x.cols; ++j) firsts.push_back(firsts.back() + terms[j]);
  Rcpp::NumericMatrix out = bind::allocate(x.rows, firsts.back());
  double* values = out.begin();
  const qb::Runtime runtime = bind::runtime(control);
  runtime.for_each(qb::split_evenly(x.cols, 400 * (x.rows + trained.rows)), [&](qb::Range block) {
    for (qb::Index j = block.begin; j < block.end; ++j) {
      qb::sparse::CurveBasis(trained.data + j * trained.rows, trained.rows, terms[j], runtime.isa())
          .evaluate(x.data + j * x.rows, x.rows, values + firsts[j] * x.rows);
    }
  });
  return out;
}

// Each column of `index` through the link whose coefficients are the same column of `link`.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_link_values(const Rcpp::List& drawn) {
  namespace bind = qb::bind;
  const qb::MatrixView index = bind::matrix(drawn, "index");
  const qb::MatrixView link = bind::matrix(drawn, "link", qb::sparse::kLinkTerms, index.cols);
  Rcpp::NumericMatrix out = bind::allocate(index.rows, index.cols);
  for (qb::Index j = 0; j < index.cols; ++j) {
    for (qb::Index i = 0; i < index.rows; ++i) {
      out[j * index.rows + i] = qb::sparse::link_value(index(i, j), link.data + j * link.rows);
    }
  }
  return out;
}
