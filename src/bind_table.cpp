#include "bind.h"
#include "models/table/mixture.h"

namespace qb::bind {
namespace {

table::Mixture read_mixture(const Rcpp::List& spec, Index width) {
  const MatrixView means = matrix(spec, "means", width);
  require(means.cols > 0, "means");
  const MatrixView precisions = matrix(spec, "precisions", width, width * means.cols);
  const double* weights = doubles(spec, "log_weights", means.cols);
  std::vector<table::Group> groups;
  for (Index g = 0; g < means.cols; ++g) {
    groups.push_back({to_matrix(means.col_range({g, g + 1})),
                      to_matrix(precisions.col_range({g * width, (g + 1) * width})), weights[g]});
  }
  return table::Mixture(std::move(groups));
}

Rcpp::List describe_mixture(const table::Mixture& mixture, Index width) {
  const auto count = static_cast<Index>(mixture.groups().size());
  Rcpp::NumericMatrix means = allocate(width, count);
  Rcpp::NumericMatrix precisions = allocate(width, width * count);
  Rcpp::NumericMatrix weights = allocate(1, count);
  for (Index g = 0; g < count; ++g) {
    const table::Group& group = mixture.groups()[g];
    std::copy_n(group.mean.data(), width, means.begin() + g * width);
    std::copy_n(group.precision.data(), width * width, precisions.begin() + g * width * width);
    weights[g] = group.log_weight;
  }
  return Rcpp::List::create(Rcpp::Named("means") = means, Rcpp::Named("precisions") = precisions,
                            Rcpp::Named("log_weights") = weights);
}

std::vector<table::Mixture> read_mixtures(const Rcpp::List& job, Index width) {
  std::vector<table::Mixture> mixtures;
  for (SEXP spec : sublist(job, "mixtures")) {
    require(TYPEOF(spec) == VECSXP, "mixtures");
    mixtures.push_back(read_mixture(spec, width));
  }
  return mixtures;
}

}  // namespace
}  // namespace qb::bind

// Takes `steps` of EM on the `values`, or fewer if they settle within the `tolerance`. It starts
// from the job's `mixtures`, or else from new ones of the given `sizes` and the `filled` values.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_fit_mixtures(const Rcpp::List& job, const Rcpp::List& control) {
  namespace bind = qb::bind;
  const qb::Runtime runtime = bind::runtime(control);
  const qb::Table values(bind::matrix(job, "values"));
  bind::require(values.rows() > 0 && values.cols() > 0, "values");
  const qb::table::Shrinkage shrinkage{bind::magnitude(job, "to_diagonal"),
                                       bind::magnitude(job, "to_shared"),
                                       bind::magnitude(job, "ridge")};
  std::vector<qb::table::Mixture> mixtures;
  if (bind::has(job, "mixtures")) {
    mixtures = bind::read_mixtures(job, values.cols());
  } else {
    const qb::Table filled(bind::matrix(job, "filled", values.rows(), values.cols()));
    const qb::Index count = Rf_xlength(bind::element(job, "sizes"));
    const std::int32_t* sizes = bind::indices(bind::element(job, "sizes"), "sizes", count, 1, 1000);
    const qb::SweepKey key{static_cast<std::uint64_t>(bind::field<int>(control, "seed")), 0, 0};
    mixtures.resize(count);
    runtime.run(count, [&](qb::Index k) {
      qb::Stream stream(key, k);
      mixtures[k].start(filled, sizes[k], shrinkage, stream, runtime.isa());
    });
  }
  const qb::Index steps = bind::whole(job, "steps", 0);
  const double tolerance = bind::has(job, "tolerance") ? bind::magnitude(job, "tolerance") : 0;
  std::vector<double> changes(mixtures.size());
  for (qb::Index step = 0; step < steps && !mixtures.empty(); ++step) {
    runtime.run(static_cast<qb::Index>(mixtures.size()), [&](qb::Index k) {
      changes[k] = mixtures[k].improve(values, shrinkage, runtime.isa());
    });
    if (*std::max_element(changes.begin(), changes.end()) < tolerance) break;
  }
  Rcpp::List out;
  for (const auto& mixture : mixtures)
    out.push_back(bind::describe_mixture(mixture, values.cols()));
  return out;
}

// The `values` with each hole at its conditional mean, averaged over the `mixtures`.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_fill_by_mixtures(const Rcpp::List& job, const Rcpp::List& control) {
  namespace bind = qb::bind;
  const qb::Runtime runtime = bind::runtime(control);
  const qb::Table values(bind::matrix(job, "values"));
  const std::vector<qb::table::Mixture> mixtures = bind::read_mixtures(job, values.cols());
  qb::Table filled(values.rows(), values.cols());
  runtime.for_each(qb::split_evenly(values.rows(), qb::kTaskWork / 100), [&](qb::Range rows) {
    for (const auto& mixture : mixtures) {
      mixture.fill(values, rows, 1 / static_cast<double>(mixtures.size()), filled, runtime.isa());
    }
  });
  return bind::to_r(filled.view());
}
