#include "bind_job.h"

#include <chrono>
#include <optional>

#include "bind_share.h"
#include "runtime/background.h"

namespace qb::bind {
namespace {

using Rcpp::List;
using Rcpp::Named;

// One after another in the field "draws", from its place `first`. Returns the place after them.
Index archive_draws(SEXP arrays, Archive& archive, Index first) {
  if (TYPEOF(arrays) == REALSXP) {
    archive.numbers("draws", REAL(arrays), Rf_xlength(arrays), first);
    return first + Rf_xlength(arrays);
  }
  for (R_xlen_t k = 0; TYPEOF(arrays) == VECSXP && k < Rf_xlength(arrays); ++k) {
    first = archive_draws(VECTOR_ELT(arrays, k), archive, first);
  }
  return first;
}

template <class Value, class Convert>
List named_list(const std::map<std::string, Value>& fields, Convert convert) {
  List values(fields.size());
  Rcpp::CharacterVector names(fields.size());
  R_xlen_t k = 0;
  for (const auto& [name, value] : fields) {
    names[k] = name;
    values[k++] = convert(value);
  }
  values.names() = names;
  return values;
}

template <class Convert>
auto named_fields(const List& values, Convert convert) {
  std::map<std::string, decltype(convert(R_NilValue))> fields;
  SEXP names = Rf_getAttrib(values, R_NamesSymbol);
  for (R_xlen_t k = 0; k < Rf_xlength(names); ++k) {
    fields.emplace(CHAR(STRING_ELT(names, k)), convert(values[k]));
  }
  return fields;
}

class Job {
 public:
  Job(std::unique_ptr<Fitter> fitter, const List& inputs, const List& control)
      : inputs_(inputs),
        runtime_(runtime_for(control)),
        options_(optimise_options(control)),
        fitter_(std::move(fitter)) {}

  // Ends with the last sweep, or with the one that passes `seconds`. It calls R only to poll.
  void advance(double seconds) {
    const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
    runtime_.with_threads_ready([&] {
      if (!optimisation_) build();
      while (!loop().finished()) {
        loop().step();
        // Processes that share the rows must stop after the same sweep.
        if (runtime_.merged(std::chrono::steady_clock::now() >= end ? 1 : 0) > 0) break;
      }
      if (loop().finished() && runtime_.merges()) fitter_->finish_sums();
    });
  }

  // The same on the background thread: see cpp_job_relay().
  List relay(const List& order) {
    if (order.containsElementNamed("seconds")) {
      background_.start([this, seconds = field<double>(order, "seconds")] { advance(seconds); });
    }
    if (order.containsElementNamed("total")) {
      (background_.share().rough ? unpack<float> : unpack<double>)(order["total"],
                                                                   background_.share());
      background_.resume();
      share_sent_ = false;
    }
    const Background::Status status = background_.wait(0.25);
    if (status == Background::Status::idle) return progress();
    if (status == Background::Status::busy) return List::create(Named("busy") = true);
    if (std::exchange(share_sent_, true)) return {};
    const Share& share = background_.share();
    return List::create(Named("share") = share.rough ? pack<float>(share) : pack<double>(share),
                        Named("rough") = share.rough);
  }

  List progress() {
    return List::create(Named("sweeps") = static_cast<double>(loop().sweeps()),
                        Named("finished") = loop().finished(),
                        Named("latest") = to_r(Trace{optimisation_->trace().names,
                                                     {optimisation_->trace().rows.back()}}));
  }

  List state() {
    State saved;
    archive(saved, Archive::Mode::save);
    const auto numbers = [](const std::vector<double>& values) { return Rcpp::wrap(values); };
    const auto table = [](const Table& values) { return to_r(values.view().transposed()); };
    return List::create(Named("shared") = named_list(saved.shared, numbers),
                        Named("by_row") = named_list(saved.by_row, table));
  }

  void resume(const List& state) {
    const auto table = [](SEXP values) { return Table(view(values, "by_row").transposed()); };
    resumed_ = State{named_fields(sublist(state, "shared"), Rcpp::as<std::vector<double>>),
                     named_fields(sublist(state, "by_row"), table)};
    // Loading the draws needs R, so it cannot wait for advance().
    if (!sampling_) return;
    archive(*resumed_, Archive::Mode::load);
    resumed_.reset();
  }

  void cool(double alpha) {
    fitter_->set_alpha(alpha);
    optimisation_.emplace(*optimiser_, options_);
  }

  void sample(const List& plan, const List& control) {
    inputs_.push_back(plan);
    SampleOptions options = sample_options(control, whole(plan, "kept", 1));
    if (sampling_) return sampling_->go_on(options.iterations, options.warmup);
    if (has(plan, "turn")) options.turn = whole(plan, "turn", 1);
    options.odd_gaps = has(plan, "relaxation");
    options.first_chain = whole(plan, "first_chain", 0);
    options.chains = whole(plan, "chains", 0);
    const Draws draws = fitter_->prepare_draws(plan, options);
    draws_ = draws.arrays;
    sampling_.emplace(draws.make_chain, options);
  }

  List result() {
    List out = sampling_ ? List(Rf_shallow_duplicate(draws_)) : fitter_->describe_optimum();
    out["trace"] = to_r(sampling_ ? sampling_->chain_after_chain() : loop().trace());
    if (!sampling_) out["converged"] = optimisation_->converged();
    return out;
  }

 private:
  Runtime runtime_for(const List& control) {
    const auto role = field<std::string>(control, "role");
    if (role == "alone") return runtime(control);
    Merge merge;
    if (role == "rows") merge = [this](const Share& share) { background_.merge(share); };
    return {runtime_options(control), [this] { background_.poll(); }, merge};
  }

  void build() {
    optimiser_ = &fitter_->build(runtime_, resumed_.has_value());
    optimisation_.emplace(*optimiser_, options_);
    if (resumed_) archive(*resumed_, Archive::Mode::load);
    resumed_.reset();
  }

  Loop& loop() { return sampling_ ? static_cast<Loop&>(*sampling_) : *optimisation_; }

  void archive(State& state, Archive::Mode mode) {
    Archive archive(state, mode);
    loop().archive(archive);
    if (sampling_) archive_draws(draws_, archive, 0);
  }

  List inputs_;
  List draws_;
  Runtime runtime_;
  OptimiseOptions options_;
  std::unique_ptr<Fitter> fitter_;
  Optimisable* optimiser_ = nullptr;
  std::optional<Optimisation> optimisation_;
  std::optional<Sampling> sampling_;
  std::optional<State> resumed_;
  bool share_sent_ = false;  // has the present share been sent?
  Background background_;    // last, so that it stops before what it works on is destroyed
};

Job& job_at(SEXP pointer) { return *Rcpp::XPtr<Job>(pointer).checked_get(); }

}  // namespace

SEXP new_job(std::unique_ptr<Fitter> fitter, const List& inputs, const List& control) {
  return Rcpp::XPtr<Job>(new Job(std::move(fitter), inputs, control));
}

}  // namespace qb::bind

// Returns the `sweeps` done, whether it has `finished`, and the `latest` row of the optimiser's
// trace.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_job_advance(SEXP job, double seconds) {
  qb::bind::job_at(job).advance(seconds);
  return qb::bind::job_at(job).progress();
}

// Advances in the background. The order has `seconds` to begin, the `total` that was last asked
// for, or nothing. The answer comes within a moment: `busy`, a `share` of a sum (once,
// and then nothing), or the progress.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_job_relay(SEXP job, const Rcpp::List& order) {
  return qb::bind::job_at(job).relay(order);
}

// The first share becomes the total, which spares a copy of many megabytes.
// [[Rcpp::export(rng = false)]]
Rcpp::RawVector cpp_add_shares(const Rcpp::List& shares, bool rough) {
  return rough ? qb::bind::add_shares<float>(shares) : qb::bind::add_shares<double>(shares);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_job_state(SEXP job) { return qb::bind::job_at(job).state(); }

// [[Rcpp::export(rng = false)]]
void cpp_job_resume(SEXP job, const Rcpp::List& state) { qb::bind::job_at(job).resume(state); }

// Goes on from the optimum at another temperature.
// [[Rcpp::export(rng = false)]]
void cpp_job_cool(SEXP job, double alpha) { qb::bind::job_at(job).cool(alpha); }

// Goes on from the optimum by sampling or, called again, lengthens the chains.
// [[Rcpp::export(rng = false)]]
void cpp_job_sample(SEXP job, const Rcpp::List& plan, const Rcpp::List& control) {
  qb::bind::job_at(job).sample(plan, control);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_job_result(SEXP job) { return qb::bind::job_at(job).result(); }

// [[Rcpp::export(rng = false)]]
void cpp_job_release(SEXP job) { Rcpp::XPtr<qb::bind::Job>(job).release(); }
