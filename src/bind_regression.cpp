#include "bind_target.h"
#include "models/regression/propagation.h"
#include "models/regression/variational.h"

namespace qb::bind {
namespace {

using Rcpp::List;

regression::Design design(const List& list) {
  const MatrixView x = matrix(list, "x");
  const bool paired = has(list, "plus");
  const Index terms = paired ? Rf_xlength(element(list, "plus")) : x.rows;
  const auto rows = [&](const char* name) {
    return paired ? indices(element(list, name), name, terms, 1, x.rows) : nullptr;
  };
  return {x,
          sized_vector(list, "centres", x.cols),
          terms,
          rows("plus"),
          rows("minus"),
          doubles(list, "response", terms),
          doubles_or_null(list, "weights", terms),
          doubles_or_null(list, "offset", terms),
          registered<Likelihood>(sublist(list, "loss")),
          has(list, "recode") ? to_matrix(matrix(list, "recode", x.cols, x.cols)) : Matrix(),
          has(list, "recode") && field<bool>(list, "recode_rows")};
}

regression::Model model(const List& problem) {
  const regression::Design data = design(sublist(problem, "design"));
  return {data,
          normal_prior(sublist(problem, "prior"), data.x.cols),
          normal_prior(sublist(problem, "nuisance_prior"), data.loss->unknowns()),
          magnitude(problem, "temperature"),
          noise(problem),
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
  const qb::regression::Model model = bind::model(problem);
  const qb::Index d = model.design.x.cols;
  const qb::Family members = Rf_isNull(family) ? qb::Family{} : bind::family(family, d);
  qb::regression::Variational vb(
      model, Rf_isNull(family) ? nullptr : &members, bind::sized_vector(start, "mean", d),
      qb::to_matrix(bind::matrix(start, "precision", d, d)),
      bind::sized_vector(start, "nuisance", model.design.loss->unknowns()), runtime);
  const qb::Optimised run = vb.fit(bind::optimise_options(control), bind::progress(report));
  Rcpp::List out = bind::to_r(vb.posterior(), run);
  out["precision"] = bind::to_r(qb::view_of(vb.precision()));
  out["nuisance"] = bind::to_r(vb.nuisance());
  if (vb.nuisance().size() > 0) out["joint"] = bind::to_r(vb.joint_posterior(), run);
  out["stalled"] = vb.stalled();
  return out;
}

// At the problem's `sigma`, and the start's `nuisance` parameters.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_regression_ep(const Rcpp::List& problem, const Rcpp::List& start,
                             const Rcpp::List& control, const Rcpp::Function& report) {
  namespace bind = qb::bind;
  const qb::Runtime runtime = bind::runtime(control);
  const qb::regression::Model model = bind::model(problem);
  qb::regression::Propagation ep(
      model, bind::gaussian(start, model.design.x.cols),
      bind::sized_vector(start, "nuisance", model.design.loss->unknowns()), runtime);
  const qb::regression::Propagated found =
      ep.fit(bind::optimise_options(control), bind::progress(report));
  Rcpp::List out = bind::to_r(found.posterior, found.run);
  out["precision"] = bind::to_r(qb::view_of(found.precision));
  out["log_evidence"] = found.log_evidence;
  return out;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_regression_run(const Rcpp::List& problem, const Rcpp::List& job,
                              const Rcpp::List& control, const Rcpp::Function& report) {
  const qb::Runtime runtime = qb::bind::runtime(control);
  const qb::regression::Model model = qb::bind::model(problem);
  // Pairs have no gradient.
  qb::bind::require(!model.design.plus || qb::bind::field<std::string>(job, "method") == "smc",
                    "plus");
  return qb::bind::run_on_target(qb::regression::Posterior(model, runtime), job, control,
                                 qb::bind::progress(report));
}

// The Hessian of the loss at coefficients of zero.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_design_hessian(const Rcpp::List& design, const Rcpp::List& control) {
  const qb::regression::Design data = qb::bind::design(design);
  const qb::Index d = data.x.cols;
  const qb::regression::Sums sums = qb::regression::expected_loss(
      data, {qb::Vector::Zero(d), qb::Matrix(d, 0)}, qb::Vector::Zero(data.loss->unknowns()),
      qb::bind::runtime(control));
  return qb::bind::to_r(
      qb::view_of(qb::Matrix(qb::to_matrix(sums.derivatives.view()).leftCols(d))));
}

// Minus the log posterior density at each column of `points`, up to a constant.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector cpp_regression_energies(const Rcpp::List& problem,
                                            const Rcpp::NumericMatrix& points,
                                            const Rcpp::List& control) {
  const qb::Runtime runtime = qb::bind::runtime(control);
  const qb::regression::Model model = qb::bind::model(problem);
  const qb::regression::Posterior target(model, runtime);
  qb::bind::require(points.nrow() == target.prior().mean.size(), "mean");
  const qb::Matrix at = qb::to_matrix(qb::bind::view(points));
  qb::Vector energies = target.losses(at);
  for (qb::Index k = 0; k < at.cols(); ++k) energies[k] += target.prior().penalty(at.col(k));
  return qb::bind::to_r(energies);
}

// The columns are the mean and the variance of each term's linear predictor.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_predictor_moments(const Rcpp::List& design, const Rcpp::List& posterior,
                                          const Rcpp::List& control) {
  const qb::regression::Design data = qb::bind::design(design);
  Rcpp::NumericMatrix out = qb::bind::allocate(data.terms, 2);
  qb::regression::predictor_moments(data, qb::bind::gaussian(posterior, data.x.cols), out.begin(),
                                    qb::bind::runtime(control));
  return out;
}

// One pass, several times faster than anyNA() and sum().
// [[Rcpp::export(rng = false)]]
bool cpp_all_finite(const Rcpp::NumericVector& values) {
  const Eigen::Map<const Eigen::ArrayXd> numbers(values.begin(), values.size());
  // Zero times an infinity or a NaN is NaN.
  return (0 * numbers).sum() == 0;
}
