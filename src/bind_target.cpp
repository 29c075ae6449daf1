#include "bind_target.h"

#include "inference/hamiltonian.h"
#include "inference/projected.h"
#include "inference/sequential.h"

namespace qb::bind {
namespace {

using Rcpp::List;
using Rcpp::Named;

// `evaluate(x, rows)` returns the tempered loss and then its gradient; rows count from 1.
// `spec$losses(points)` returns the loss at each column.
class RTarget : public Target {
 public:
  RTarget(const Rcpp::Function& evaluate, const List& spec)
      : Target(normal_prior(sublist(spec, "prior"),
                            Rf_xlength(element(sublist(spec, "prior"), "mean")))),
        evaluate_(evaluate),
        losses_(element(spec, "losses")),
        terms_(field<int>(spec, "terms")) {}

  Index terms() const override { return terms_; }

  Evaluation loss(const Vector& x, const std::vector<Index>* batch) const override {
    Rcpp::IntegerVector rows(batch ? batch->size() : 0);
    for (Index k = 0; batch && k < rows.size(); ++k) rows[k] = static_cast<int>((*batch)[k]) + 1;
    const Vector values = to_vector(evaluate_(to_r(x), rows));
    require(values.size() == x.size() + 1, "gradient");
    return {values[0], values.tail(x.size())};
  }

  Vector losses(const Matrix& points) const override {
    Vector values = to_vector(losses_(to_r(view_of(points))));
    require(values.size() == points.cols(), "losses");
    return values;
  }

 private:
  Rcpp::Function evaluate_;
  Rcpp::Function losses_;
  Index terms_;
};

// `job$guide(share)` lists guesses, each a `mean`, a `root`, its `inverse` and its
// `log_determinant`.
List run_sequential(const Target& target, const List& job, const List& control,
                    const Progress& report) {
  const Index size = target.prior().mean.size();
  const Guide guide = [size, ask = Rcpp::Function(element(job, "guide"))](double share) {
    const List guesses = ask(share);
    std::vector<Envelope> envelopes;
    for (const List guess : guesses) {
      const Gaussian shape = gaussian(guess, size);
      require(shape.root.cols() == size, "root");
      envelopes.push_back({shape, to_matrix(matrix(guess, "inverse", size, size)),
                           field<double>(guess, "log_determinant")});
    }
    return envelopes;
  };
  const Index chains = whole(job, "chains", 1);
  const Index length = whole(job, "length", 1);
  const SequentialOptions options{static_cast<std::uint64_t>(field<int>(control, "seed")),
                                  whole(control, "chains", 1), chains, length,
                                  whole(job, "kept", 1, chains * length)};
  const SequentialResult result =
      sequential_monte_carlo(target, guide, options, runtime(control), report);
  return List::create(Named("path") = to_r(result.path),
                      Named("first_evidence") = to_r(result.first_evidence),
                      Named("draws") = to_r(view_of(result.draws).transposed()),
                      Named("losses") = to_r(result.losses));
}

}  // namespace

Vector to_vector(const Rcpp::NumericVector& values) {
  return Eigen::Map<const Vector>(values.begin(), values.size());
}

Vector sized_vector(const List& list, const char* name, Index size) {
  Vector values = to_vector(field<Rcpp::NumericVector>(list, name));
  require(values.size() == size, name);
  return values;
}

Gaussian gaussian(const List& list, Index size) {
  Gaussian q;
  q.mean = sized_vector(list, "mean", size);
  q.root = to_matrix(matrix(list, "root", size));
  return q;
}

NormalPrior normal_prior(const List& list, Index size) {
  NormalPrior prior;
  prior.mean = sized_vector(list, "mean", size);
  prior.precision = sized_vector(list, "sd", size).cwiseAbs2().cwiseInverse();
  return prior;
}

Family family(const List& list, Index size) {
  using Kind = Family::Kind;
  return {choice<Kind>(
              list, "kind",
              {{"full", Kind::full}, {"diagonal", Kind::diagonal}, {"isotropic", Kind::isotropic}}),
          to_matrix(matrix(list, "basis", size, size))};
}

List to_r(const Gaussian& posterior, const Optimised& run) {
  return List::create(Named("mean") = to_r(posterior.mean),
                      Named("root") = to_r(view_of(posterior.root)),
                      Named("trace") = to_r(run.trace), Named("converged") = run.converged);
}

List run_on_target(const Target& target, const List& job, const List& control,
                   const Progress& report) {
  const auto method = field<std::string>(job, "method");
  const auto seed = static_cast<std::uint64_t>(field<int>(control, "seed"));
  if (method == "smc") return run_sequential(target, job, control, report);
  if (method == "projected") {
    const ProjectedOptions options{whole(control, "iterations", 1), field<double>(job, "step"),
                                   field<double>(job, "radius"), field<double>(job, "floor"), seed};
    const Approximated fit = projected_vb(target, options, report);
    return to_r(fit.posterior, fit.run);
  }
  const Index size = target.prior().mean.size();
  const Gaussian start = gaussian(sublist(job, "start"), size);
  require(start.root.cols() == size, "root");
  if (method == "svb") {
    const StochasticOptions options{optimise_options(control), seed, whole(job, "batch_size", 1)};
    const Approximated fit =
        stochastic_vb(target, start, family(sublist(job, "family"), size), options, report);
    return to_r(fit.posterior, fit.run);
  }
  SampleOptions options = sample_options(control, 0);
  options.turn = 50;
  const Extension extension = [more = Rcpp::Function(element(job, "more"))](const Trace& trace) {
    return Index{Rcpp::as<int>(more(to_r(trace)))};
  };
  const ChainMaker make_chain = [&] {
    return std::make_unique<Hamiltonian>(target, start, options.warmup);
  };
  return List::create(Named("trace") = to_r(sample(make_chain, options, report, extension)));
}

}  // namespace qb::bind

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_model_run(const Rcpp::Function& evaluate, const Rcpp::List& model,
                         const Rcpp::List& job, const Rcpp::List& control,
                         const Rcpp::Function& report) {
  return qb::bind::run_on_target(qb::bind::RTarget(evaluate, model), job, control,
                                 qb::bind::progress(report));
}
