#include "bind_target.h"
#include "likelihoods/likelihood.h"

// `loss` also has its `nuisance` parameters, and may ask for its `site`. The columns are the
// expected loss and its first two derivatives in the mean. The attribute `nuisance_slope` is the
// gradient of the first column's sum.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_expected_losses(const Rcpp::List& loss, const Rcpp::NumericVector& response,
                                        const Rcpp::NumericMatrix& moments,
                                        const Rcpp::List& control) {
  namespace bind = qb::bind;
  using Form = qb::Likelihood::Form;
  const qb::Runtime runtime = bind::runtime(control);
  const auto likelihood = bind::registered<qb::Likelihood>(loss);
  const qb::Vector nuisance = bind::sized_vector(loss, "nuisance", likelihood->unknowns());
  const Form form = bind::has(loss, "site") ? Form::site : Form::expected;
  const qb::Index count = moments.nrow();
  bind::require(response.size() == count && moments.ncol() == 2, "response");
  Rcpp::NumericMatrix out = bind::allocate(count, 3);
  const std::array<const double*, 2> in{response.begin(), moments.begin()};
  double* results = out.begin();
  const qb::Vector zeros = qb::Vector::Zero(nuisance.size());
  const qb::Vector slope = runtime.sum(qb::split_evenly(count, 400), zeros, [&](qb::Range rows) {
    qb::Terms terms(rows.size(), nuisance);
    std::copy_n(in[0] + rows.begin, rows.size(), terms.response());
    std::copy_n(in[1] + rows.begin, rows.size(), terms.mean());
    std::copy_n(in[1] + count + rows.begin, rows.size(), terms.variance());
    likelihood->evaluate(form, terms, runtime.isa());
    std::copy_n(terms.value(), rows.size(), results + rows.begin);
    std::copy_n(terms.slope(), rows.size(), results + count + rows.begin);
    std::copy_n(terms.curvature(), rows.size(), results + 2 * count + rows.begin);
    return qb::Vector(terms.nuisance_slope());
  });
  if (nuisance.size() > 0) out.attr("nuisance_slope") = bind::to_r(slope);
  return out;
}

// [[Rcpp::export(rng = false)]]
std::vector<std::string> cpp_likelihood_names() { return qb::Registry<qb::Likelihood>::names(); }
