#include "bind_target.h"
#include "models/regression/variational.h"

namespace qb::bind {
namespace {

using Rcpp::List;

// R gives the loss by its place among the choices, which is the order of the enum.
regression::Loss loss(const List& list) {
  return {static_cast<regression::Loss::Kind>(field<int>(list, "kind") - 1),
          field<double>(list, "level")};
}

regression::Design design(const List& list) {
  const auto doubles = [&](const char* name) {
    return list.containsElementNamed(name) && !Rf_isNull(list[name]) ? REAL(list[name]) : nullptr;
  };
  const auto rows = [&](const char* name) {
    return list.containsElementNamed(name) ? INTEGER(list[name]) : nullptr;
  };
  return {view(list["x"]),
          to_vector(list["centres"]),
          Rf_xlength(list["response"]),
          rows("plus"),
          rows("minus"),
          doubles("response"),
          doubles("weights"),
          doubles("offset"),
          loss(list["loss"])};
}

regression::Model model(const List& problem) {
  return {design(problem["design"]), normal_prior(problem["prior"]),
          field<double>(problem, "temperature"), noise(problem),
          field<double>(problem, "observations")};
}

}  // namespace
}  // namespace qb::bind

// With a NULL family it finds the mode.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_regression_vb(const Rcpp::List& problem, const Rcpp::List& start, SEXP family,
                             const Rcpp::List& control, const Rcpp::Function& report) {
  namespace bind = qb::bind;
  const qb::Runtime runtime = bind::runtime(control);
  const qb::Family members = Rf_isNull(family) ? qb::Family{} : bind::family(family);
  qb::regression::Variational vb(bind::model(problem), Rf_isNull(family) ? nullptr : &members,
                                 bind::to_vector(start["mean"]),
                                 qb::to_matrix(bind::view(start["precision"])), runtime);
  const qb::Optimised run =
      qb::optimise(vb, bind::optimise_options(control), bind::progress(report));
  Rcpp::List out = bind::to_r(vb.posterior(), run);
  out["precision"] = bind::to_r(qb::view_of(vb.precision()));
  return out;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_regression_run(const Rcpp::List& problem, const Rcpp::List& job,
                              const Rcpp::List& control, const Rcpp::Function& report) {
  const qb::Runtime runtime = qb::bind::runtime(control);
  const qb::regression::Model model = qb::bind::model(problem);
  return qb::bind::run_on_target(qb::regression::Posterior(model, runtime), job, control,
                                 qb::bind::progress(report));
}

// The loss at each column of `points`, as a matrix of one column.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_losses_at(const Rcpp::List& design, const Rcpp::NumericMatrix& points,
                                  const Rcpp::List& control) {
  return qb::bind::to_r(qb::view_of(qb::regression::losses_at(qb::bind::design(design),
                                                              qb::to_matrix(qb::bind::view(points)),
                                                              qb::bind::runtime(control))));
}

// The columns are the mean and the variance of each term's linear predictor.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_predictor_moments(const Rcpp::List& design, const Rcpp::List& posterior,
                                          const Rcpp::List& control) {
  const qb::regression::Design data = qb::bind::design(design);
  Rcpp::NumericMatrix out = qb::bind::allocate(data.terms, 2);
  qb::regression::predictor_moments(data, qb::bind::gaussian(posterior), out.begin(),
                                    qb::bind::runtime(control));
  return out;
}

// The columns are the expected loss and its first two derivatives in the mean.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_expected_losses(const Rcpp::List& loss, const Rcpp::NumericVector& response,
                                        const Rcpp::NumericMatrix& moments,
                                        const Rcpp::List& control) {
  const qb::Runtime runtime = qb::bind::runtime(control);
  const qb::regression::Loss kind = qb::bind::loss(loss);
  const qb::Index count = moments.nrow();
  Rcpp::NumericMatrix out = qb::bind::allocate(count, 3);
  const std::array<const double*, 2> in{response.begin(), moments.begin()};
  double* results = out.begin();
  runtime.for_each(qb::split_evenly(count, 400), [&](qb::Range rows) {
    qb::regression::Terms terms(rows.size());
    std::copy_n(in[0] + rows.begin, rows.size(), terms.response());
    std::copy_n(in[1] + rows.begin, rows.size(), terms.mean());
    std::copy_n(in[1] + count + rows.begin, rows.size(), terms.variance());
    qb::regression::evaluate(kind, terms, false, runtime.isa());
    std::copy_n(terms.value(), rows.size(), results + rows.begin);
    std::copy_n(terms.slope(), rows.size(), results + count + rows.begin);
    std::copy_n(terms.curvature(), rows.size(), results + 2 * count + rows.begin);
  });
  return out;
}
