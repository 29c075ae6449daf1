#include "bind.h"
#include "models/attribution/cohort.h"

// The `values`, which cells were `seen`, and the amounts to `start` from have a row for each row.
// The `known` components are rows too.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_attribute(const Rcpp::List& job, const Rcpp::List& control) {
  namespace bind = qb::bind;
  namespace attribution = qb::attribution;
  const qb::MatrixView values = bind::matrix(job, "values");
  const qb::MatrixView known = bind::matrix(job, "known", bind::kAnySize, values.cols);
  const attribution::Counts counts{qb::Table(values),
                                   qb::Table(bind::matrix(job, "seen", values.rows, values.cols)),
                                   qb::Table(known)};
  qb::Table start(bind::matrix(job, "start", values.rows, known.rows));
  for (qb::Index i = 0; i < start.rows(); ++i) {
    const auto own = qb::row_of(start, i);
    bind::require(own.size() > 0 && own.allFinite() && own.minCoeff() >= 0 && own.sum() > 0,
                  "start");
  }
  attribution::Options options{{bind::magnitude(job, "size"), bind::magnitude(job, "alpha")},
                               bind::field<bool>(job, "learns_size"),
                               std::nullopt,
                               bind::whole(job, "warmup", 0),
                               bind::whole(job, "kept", 1)};
  if (bind::has(job, "prior")) {
    const qb::Matrix prior = qb::to_matrix(bind::matrix(job, "prior", known.rows, 3));
    options.prior = {prior.col(0), prior.col(1), prior.col(2)};
  }
  const qb::Runtime runtime = bind::runtime(control);
  attribution::Summary found;
  runtime.with_threads_ready(
      [&] { found = attribution::attribute(counts, std::move(start), options, runtime); });
  qb::Matrix prior(known.rows, 3);
  prior << found.prior.log_odds, found.prior.means, found.prior.sds;
  return Rcpp::List::create(Rcpp::Named("present") = bind::to_r(found.present.view()),
                            Rcpp::Named("amounts") = bind::to_r(found.amounts.view()),
                            Rcpp::Named("squares") = bind::to_r(found.squares.view()),
                            Rcpp::Named("prior") = bind::to_r(qb::view_of(prior)),
                            Rcpp::Named("size") = found.size);
}
